/* Every allocation made during one input, the leak check, and the return to a fresh driver. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../host.h"

#define MAX_BLOCKS 8192
#define UNSET 0xAA /* also what clang fills unset local variables with */
#define MSAN_SLACK 128 /* MSan sees no overflow, and a small one must not wreck the heap */
#define INVENTED_BYTES 0x4000
#define INVENTED_STRIDE 0x100000ULL
#define MAX_INVENTED 32

/* The linker puts the driver's variables, and those of kernel/, between these. */
extern u64 kf_first_data, kf_last_data, kf_first_bss, kf_last_bss;

static kf_block blocks[MAX_BLOCKS];
static int block_count, invented_count;
static u8 *arena;
static u64 *pristine;

void *kf_allocate(u64 size, enum kf_kind kind, int zeroed) {
    if (block_count == MAX_BLOCKS) kf_abandon();
    kf_block *block = &blocks[block_count++];
    /* malloc(0) has one usable byte; the end of a real block has none. */
    u64 slack = kf_checks_initialization() ? MSAN_SLACK : 0;
    block->start = size ? malloc(size + slack) : (u8 *)malloc(16 + slack) + 16;
    block->size = size, block->kind = kind, block->references = 1, block->subtype = 0, block->destroy = 0;
    block->live = 1, block->paged = block->opaque = 0, block->counted = kind < KF_SYSTEM && kf.reached;
    if (block->counted) kf_capture(&block->origin);
    if (zeroed) memset(block->start, 0, size);
    else if (!kf_checks_initialization()) memset(block->start, UNSET, size < 0x4000 ? size : 0x4000);
    return block->start;
}

kf_block *kf_find(const void *address) {
    for (kf_block *block = blocks + block_count; block-- > blocks;)
        if ((u64)address - (u64)block->start < block->size + !block->size) return block;
    return 0;
}

int kf_is_input(const void *address) {
    kf_block *block = kf_find(address);
    return block && block->kind == KF_REQUEST_BUFFER;
}

int kf_near_block(u64 address) {
    const u64 reach = KF_REACH;
    for (int i = 0; i < block_count; i++)
        if (address - (u64)blocks[i].start + reach < 2 * reach) return 1;
    return (arena && address - (u64)arena + reach < 2 * reach) || address - kf.stack_top + reach < 2 * reach ||
           address - (u64)&kf_first_data + reach < 2 * reach;
}

static void give_back(kf_block *block) { free(block->size ? block->start : block->start - 16); }

void kf_release(kf_block *block) {
    block->live = 0, block->freed_by_target = kf.reached;
    /* Only ASan keeps freed addresses out of use, which kf_find depends on. */
    if (!kf_checks_initialization()) give_back(block);
}

/* Asked before a block is used. Misuse of what the target freed is about the target, in whichever call it comes. */
int kf_is_stale(const kf_block *block) {
    if (!block || block->live) return 0;
    kf.reached |= block->freed_by_target && block->kind < KF_SYSTEM;
    return 1;
}

/* Zeroed memory of unknown size, for state that the driver would have set up on Windows. */
void *kf_invent(const char *why) {
    kf_incomplete(why);
    if (!arena) {
        arena = mmap(0, MAX_INVENTED * INVENTED_STRIDE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (int i = 0; i < MAX_INVENTED; i++)
            mprotect(arena + i * INVENTED_STRIDE + INVENTED_STRIDE / 2, INVENTED_BYTES, PROT_READ | PROT_WRITE);
    }
    if (invented_count == MAX_INVENTED) kf_abandon();
    return memset(arena + invented_count++ * INVENTED_STRIDE + INVENTED_STRIDE / 2, 0, INVENTED_BYTES);
}

int kf_invented(const void *address) { return arena && (u64)address - (u64)arena < MAX_INVENTED * INVENTED_STRIDE; }

static void mark_from(const void *start, u64 size) {
    for (const u64 *word = start; (const u8 *)(word + 1) <= (const u8 *)start + size; word++) {
        kf_block *block = *word >= KF_USER_LIMIT ? kf_find((void *)*word) : 0;
        if (block && block->live && !block->reachable) {
            block->reachable = 1;
            mark_from(block->start, block->size);
        }
    }
}

/* A leak is a block that the target's call made, and that nothing points to any more. */
void kf_check_leaks(void) {
    static const char *const names[] = {"pool", "an MDL", "an IRP", "an object reference", "an object reference",
                                        "a handle", "a filter context", "file name information"};
    int candidates = 0;
    for (int i = 0; i < block_count; i++) {
        blocks[i].reachable = 0;
        candidates += blocks[i].live && blocks[i].counted;
    }
    if (!candidates) return;
    mark_from(&kf_first_data, (u64)&kf_last_data - (u64)&kf_first_data);
    mark_from(&kf_first_bss, (u64)&kf_last_bss - (u64)&kf_first_bss);
    for (int i = 0; i < invented_count; i++) mark_from(arena + i * INVENTED_STRIDE + INVENTED_STRIDE / 2, INVENTED_BYTES);
    for (kf_block *block = blocks; block < blocks + block_count; block++)
        if (block->live && !block->counted) mark_from(block->start, block->size);
    kf.reached = 1;
    for (kf_block *block = blocks; block < blocks + block_count; block++)
        if (block->live && block->counted && !block->reachable)
            kf_note("leak", 0, &block->origin, "%s taken here is never released, and nothing points to it any more",
                    names[block->kind]);
}

/* Not memcpy: ASan would object to the red zones between the variables. */
static void copy_words(u64 *target, const u64 *source, u64 count) {
    __asm__ volatile("rep movsq" : "+D"(target), "+S"(source), "+c"(count) : : "memory");
}

void kf_reset_memory(void) {
    u64 data = &kf_last_data - &kf_first_data, bss = &kf_last_bss - &kf_first_bss;
    for (int i = 0; i < block_count; i++)
        if (blocks[i].live || kf_checks_initialization()) give_back(&blocks[i]);
    block_count = invented_count = 0;
    if (!pristine) {
        pristine = malloc(8 * (data + bss));
        copy_words(pristine, &kf_first_data, data);
        copy_words(pristine + data, &kf_first_bss, bss);
    }
    copy_words(&kf_first_data, pristine, data);
    copy_words(&kf_first_bss, pristine + data, bss);
    kf_set_initialized(&kf_first_data, 8 * data, 1);
    kf_set_initialized(&kf_first_bss, 8 * bss, 1);
}

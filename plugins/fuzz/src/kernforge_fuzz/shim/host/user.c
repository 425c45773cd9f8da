/* User address space, probes and structured exceptions. clang calls in here before each load and store. */
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../host.h"

#define ACCESS_VIOLATION 0xC0000005
#define MISALIGNMENT 0x80000002
#define NULL_PAGES 0x10000
#define TRACKED 32
#define PAST_INPUT "the system buffer is read past the end of the input"
#define MAX_STACK 0x200000
#define MAX_STEPS 4000000
#define UNSET_POINTER 0xAAAAAAAAAAAAAAAAULL

typedef struct { u64 start, size; } range;

extern u64 kf_first_data, kf_last_bss;

int kf_exception_code;
static range probes[TRACKED], reads[TRACKED];
static u64 dirty[KF_WINDOWS], caller_pointers[TRACKED], read_past_input;
static u32 probe_count, read_count, pointer_count, repeated_reads;
static int mapped;
static enum blame { NOBODY, FILLED_IT, SET_ITS_LENGTH, COPIED_UNSET_BYTES } blame;
static kf_stack author;

void kf_begin_call(void) {
    for (int i = 0; i < KF_WINDOWS; i++) {
        void *window = (void *)KF_WINDOW(i);
        if (!mapped && mmap(window, KF_WINDOW_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != window)
            abort();
        if (dirty[i]) memset(window, 0, dirty[i]);
        dirty[i] = 0;
    }
    mapped = 1;
    read_past_input = kf.tail_size = kf.reply_size = kf.reply_length = blame = 0;
    probe_count = read_count = pointer_count = repeated_reads = 0;
    kf.reached = kf.raced = kf.null_from_state = kf.fallible = 0;
}

/* How many bytes are mapped from this address on. */
static u64 room_at(u64 address) {
    u64 window = address / KF_WINDOW(0) - 1, offset = address % KF_WINDOW(0);
    return window < KF_WINDOWS && offset < KF_WINDOW_BYTES ? KF_WINDOW_BYTES - offset : 0;
}

static void make_dirty(u64 address, u64 size) {
    u64 *end = &dirty[address / KF_WINDOW(0) - 1], offset = address % KF_WINDOW(0);
    if (*end < offset + size) *end = offset + size;
}

int kf_user_mapped(const void *address, u64 length) { return length <= room_at((u64)address); }

void *kf_capture_user(const void *address, u64 length) {
    return memcpy(kf_allocate(length, KF_REQUEST_BUFFER, 0), address, length);
}

void *kf_user_buffer(int window, enum kf_pointer pointer, u64 length) {
    u64 start = KF_WINDOW(window);
    if (pointer == KF_NULL) return 0;
    if (pointer == KF_KERNEL) return (void *)(0xFFFF800000000000ULL + start);
    if (pointer == KF_UNMAPPED) return (void *)(start + 2 * KF_WINDOW_BYTES);
    if (pointer == KF_MISALIGNED) start += 1;
    if (pointer == KF_WINDOW_END) start += KF_WINDOW_BYTES - (length < KF_WINDOW_BYTES ? length & ~7 : 8);
    u64 size = kf.call.size < room_at(start) ? kf.call.size : room_at(start);
    if (window == KF_INPUT_WINDOW && size) make_dirty(start, size), memcpy((void *)start, kf.data, size);
    return (void *)start;
}

void kf_enter(kf_frame *frame, int catches) {
    frame->outer = kf.frames, frame->catches = catches, frame->open = 1;
    kf.frames = frame;
}

void kf_leave(kf_frame *frame) {
    if (frame->open) kf.frames = frame->outer;
    frame->open = 0;
}

static int guarded(void) {
    kf_frame *frame = kf.frames;
    while (frame && !frame->catches) frame = frame->outer;
    return frame != 0;
}

void kf_raise(int code) {
    kf_frame *frame = kf.frames;
    /* The unknown caller of a function that the harness calls itself may be the one that catches. */
    if (!guarded() && kf.direct) kf_abandon();
    if (!guarded()) kf_crash("unhandled-exception", 0, "exception %#x is raised with no __except to catch it", code);
    kf_exception_code = code;
    kf_leave(frame);
    _longjmp((void *)frame->resume, 1);
}

void kf_probe(const void *address, u64 length, u32 alignment, int write) {
    u64 start = (u64)address;
    if (!length) return;
    if (alignment && start & (alignment - 1)) kf_raise(MISALIGNMENT);
    if (start >= KF_USER_LIMIT || length > KF_USER_LIMIT - start) kf_raise(ACCESS_VIOLATION);
    if (write && length > room_at(start)) kf_raise(ACCESS_VIOLATION);
    probes[probe_count++ % TRACKED] = (range){start, length};
}

static int within(const range *ranges, u32 count, u64 address, u64 size) {
    for (u32 i = 0; i < count && i < TRACKED; i++)
        if (address - ranges[i].start < ranges[i].size && size <= ranges[i].start + ranges[i].size - address) return 1;
    return 0;
}

/* Whether the call's data holds this value, or one at most `slack` below it. Data is followed by zeros. */
int kf_in_input(u64 value, u64 slack) {
    for (u32 offset = 0; offset < kf.call.size; offset++) {
        u64 word = 0;
        for (u32 i = 0; i < 8 && offset + i < kf.call.size; i++) word |= (u64)kf.data[offset + i] << 8 * i;
        if (word && value - word <= slack) return 1;
    }
    return 0;
}

/* An argument that the harness filled with input may be a structure of pointers, which a real caller sets properly. */
int kf_made_up(u64 address) { return kf.direct && address >= KF_USER_LIMIT && kf_in_input(address + KF_REACH, 2 * KF_REACH); }

static int from_caller(u64 address) {
    if (kf.direct) return 0;
    for (u32 i = 0; i < pointer_count && i < TRACKED; i++)
        if (address - caller_pointers[i] < 0x1000) return 1;
    if (address < NULL_PAGES) return 0;
    u64 low = address & ~0xFFFF800000000000ULL;
    if (low / KF_WINDOW(0) - 1 < KF_WINDOWS && low % KF_WINDOW(0) < 4 * KF_WINDOW_BYTES) return 1;
    return kf_in_input(address, 0x1000);
}

void kf_bad_address(u64 address, const char *action) {
    if (address - UNSET_POINTER < 0x1000 && kf_input_looks_unset()) kf_abandon(); /* either could be the cause */
    if (address - UNSET_POINTER < 0x1000)
        kf_crash("uninitialized", kf.entered, "%s through a pointer that was never set", action);
    if (from_caller(address) && *action == 'c') kf_crash("type-confusion", 0, "call to an address that the caller chose");
    if (from_caller(address)) kf_crash("missing-probe", 0, "%s at an address that the caller chose, with no probe", action);
    if (address < NULL_PAGES || -address < NULL_PAGES)
        kf_crash("null-deref", kf.null_from_state || -address < NULL_PAGES, "%s through a null pointer", action);
    if (address < KF_REACH && *action != 'c') kf_crash("buffer-length", 1, "%s far past a null pointer", action);
    if (kf_invented((void *)address) || kf_made_up(address)) kf_crash("buffer-length", 2, "%s outside a block", action);
    if (kf_near_block(address) && *action != 'c') kf_crash("buffer-length", 0, "%s far outside any buffer", action);
    kf_crash("wild-pointer", 1, "%s at an address that is not mapped", action);
}

/* Another thread of the caller writes to the place between two reads. */
static void race(u64 address, u64 size) {
    if (!within(reads, read_count, address, size)) reads[read_count++ % TRACKED] = (range){address, size};
    else if (repeated_reads++ == (kf.call.race - 1u) % 8) {
        make_dirty(address, size);
        memset((void *)address, kf.call.race > 8 ? 0x7F : 0xFF, size > 2 && kf.call.race > 8 ? 2 : size);
        kf.raced = 1;
    }
}

/* How much of the access is mapped. */
static u64 user_access(u64 address, u64 size, int write) {
    const char *action = write ? "write" : "read";
    u64 room = room_at(address);
    if (!within(probes, probe_count, address, 1) && (room || !within(probes, probe_count, address - 1, 1))) {
        if (!room || !from_caller(address)) kf_bad_address(address, action);
        kf_note("missing-probe", 0, 0, "%s at an address that the caller chose, with no probe", action);
    } else if (!guarded()) {
        kf_note("missing-probe", 0, 0, "%s of user memory outside __try: the caller can unmap it at any time", action);
        if (size > room) kf_abandon();
    }
    if (size > room) return room;
    if (write) make_dirty(address, size);
    else if (size <= 8 && kf.call.race - 1u < 16) race(address, size);
    return size;
}

static void note_pointer(u64 address) {
    u64 value = *(u64 *)address;
    if (-value < KF_REACH && kf_invented((void *)address)) kf.null_from_state = 1; /* an offset wraps it round to null */
    if (value >= NULL_PAGES || address - (u64)&kf < sizeof kf) return;
    int is_variable = address - (u64)&kf_first_data < (u64)&kf_last_bss - (u64)&kf_first_data;
    kf_block *block = is_variable ? 0 : kf_find((void *)address);
    if (address < KF_USER_LIMIT || (block && block->kind == KF_REQUEST_BUFFER))
        caller_pointers[pointer_count++ % TRACKED] = value;
    if (block && block->opaque && address - (u64)block->start >= KF_OBJECT_HEADER) kf_stand_in("the inside of a kernel object");
    int callers = address < KF_USER_LIMIT || (block && (block->kind > KF_SYSTEM || block->start == kf.request));
    if (!value || kf_invented((void *)address)) kf.null_from_state = !callers;
}

/* Setting a bit-field reads its word first, so a read is only reported once the next access is not that write. */
static void watch_tail(u64 address, u64 size, int write) {
    static kf_stack where;
    if (read_past_input && !(write && address == read_past_input))
        kf_note("buffer-length", 0, &where, PAST_INPUT);
    read_past_input = 0;
    if (!write && address + size - 1 - kf.tail < kf.tail_size && kf_first_unset((void *)address, size) >= 0)
        read_past_input = address, kf_capture(&where);
}

/* A reply is checked when its request completes, which is often far from the line that got it wrong. */
static void watch_reply(u64 address, enum blame reason) {
    int is_length = address == kf.reply_length;
    if (is_length) reason = SET_ITS_LENGTH;
    if (!kf.reached || reason < blame || !(is_length || address - kf.reply < kf.reply_size)) return;
    int depth = kf_below_target();
    if (depth < 0 || (is_length && depth)) return;
    kf_stack here;
    kf_capture(&here);
    /* An entry point tends to set the length in one place for all of its requests. */
    if (!is_length || here.frames[1]) author = here, blame = reason;
}

const kf_stack *kf_reply_author(void) { return blame ? &author : 0; }

void kf_access(u64 address, u64 size, int write) {
    if (++kf.steps > (kf.loading ? MAX_STEPS / 20 : MAX_STEPS)) kf_crash("hang", 1, "the call does not end");
    if (kf.stack_top - address < MAX_STACK) return;
    if (kf.stack_top - (u64)__builtin_frame_address(0) > MAX_STACK) kf_crash("stack-overflow", 1, "calls nest without end");
    kf.last_address = address;
    if (address >> 47) kf_bad_address(address, write ? "write" : "read");
    if (address < KF_USER_LIMIT && user_access(address, size, write) < size) kf_raise(ACCESS_VIOLATION);
    if (kf.tail_size) watch_tail(address, size, write);
    if (write && kf.reply_size) watch_reply(address, FILLED_IT);
    if (kf.irql > 1) {
        kf_block *block = kf_find((void *)address);
        if (block && block->live && block->paged) kf_note("irql", 0, 0, "paged pool is touched at IRQL %d", kf.irql);
    }
    if (size == 8 && !write) note_pointer(address);
}

#define HOOKS(size) \
    void __sanitizer_cov_load##size(void *address) { kf_access((u64)address, size, 0); } \
    void __sanitizer_cov_store##size(void *address) { kf_access((u64)address, size, 1); }
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)

static u64 reachable_part(const void *address, u64 size, int write) {
    if ((u64)address >= KF_USER_LIMIT) return kf_access((u64)address, 1, write), size;
    u64 part = user_access((u64)address, size, write);
    if (write && part) make_dirty((u64)address, part);
    return part;
}

/* As on Windows, a copy does its damage up to the first user page that is missing, and only then raises. */
void kf_move(void *target, const void *source, u64 size) {
    if (!size) return;
    u64 part = reachable_part(source, size, 0);
    if (part) part = reachable_part(target, part, 1);
    kf_check_range(source, part, 0);
    kf_check_range(target, part, 1);
    if ((u64)source + part - 1 - kf.tail < kf.tail_size && kf_first_unset(source, part) >= 0 && source != target)
        kf_note("buffer-length", 0, 0, PAST_INPUT);
    if ((u64)target < KF_USER_LIMIT) kf_check_disclosure(source, part, 0);
    else if (kf_first_unset(source, part) >= 0) watch_reply((u64)target, COPIED_UNSET_BYTES);
    if (part) memmove(target, source, part);
    if (part < size) kf_raise(ACCESS_VIOLATION);
}

void kf_fill(void *target, int value, u64 size) {
    u64 part = size ? reachable_part(target, size, 1) : 0;
    kf_check_range(target, part, 1);
    if (part) memset(target, value, part);
    if (part < size) kf_raise(ACCESS_VIOLATION);
}

/* Turns what ASan, UBSan and MSan detect into crashes of ours. The linker sends their report calls here (--wrap).
 * With KF_SANITIZER_REPORT set, the sanitizer prints its own full report instead, and ends the process. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

#include "../host.h"

#define OPTIONAL __attribute__((weak))
#define MAX_RANGE 0x4000000

OPTIONAL void *__asan_region_is_poisoned(const void *start, u64 size);
OPTIONAL void __asan_report_error(void *pc, void *frame, void *stack, void *address, int write, u64 size);
OPTIONAL long __msan_test_shadow(const void *start, u64 size);
OPTIONAL void __msan_check_mem_is_initialized(const void *start, u64 size);
OPTIONAL void __msan_unpoison(const void *start, u64 size), __msan_poison(const void *start, u64 size);
extern char __executable_start[], etext[];
extern u8 kf_last_data, kf_last_bss;
extern void kf_first_code(void), kf_end_code(void);

static int wants_full_report(void) { return kf.reached && getenv("KF_SANITIZER_REPORT"); }

int kf_checks_initialization(void) { return __msan_test_shadow != 0; }

void kf_set_initialized(const void *address, u64 size, int initialized) {
    if (kf_checks_initialization()) (initialized ? __msan_unpoison : __msan_poison)(address, size);
}

static void bad_access(const u8 *address, const u8 *first_bad, u64 size, int write) {
    const char *action = write ? "write" : "read";
    void *frame = __builtin_frame_address(0);
    kf_block *block = kf_find(address);
    int stale = kf_is_stale(block);
    if (wants_full_report()) __asan_report_error(__builtin_return_address(0), frame, frame, (void *)first_bad, write, size);
    if (kf_made_up((u64)address)) kf_crash("buffer-length", 2, "%s outside a block", action);
    if (stale)
        kf_crash("use-after-free", 0, "%s of %s", action,
                 block->kind > KF_SYSTEM ? "a request or notification that has ended" : "memory that was freed");
    for (int back = 1; !block && back <= 64; back += 7) block = kf_find(address - back);
    if (!block) kf_crash("buffer-length", 0, "%s of size %llu runs outside a buffer", action, size);
    /* Missing state can leave a block too small, but then it was there before the request, or is empty. */
    int sized_by_request = block->kind == KF_REQUEST_BUFFER || (block->counted && block->size && !kf.direct);
    kf_crash("buffer-length", !sized_by_request, "%s of size %llu at offset %lld of a %s of size %llu", action, size,
             (long long)(address - block->start), block->kind == KF_REQUEST_BUFFER ? "request buffer" : "block",
             block->size);
}

/* MSan knows no bounds. This is how far a copy can go before it would wreck the process. */
static u64 survivable_size(const u8 *address) {
    kf_block *block = kf_find(address);
    if (block) return block->start + block->size - address;
    u64 *frame = __builtin_frame_address(0);
    if (address > (u8 *)frame && (u64)address < kf.stack_top) {
        while ((u8 *)frame < address) frame = (u64 *)frame[0];
        return (u8 *)frame - address;
    }
    const u8 *end = address < &kf_last_data ? &kf_last_data : &kf_last_bss;
    return address > (u8 *)__executable_start && address < end ? end - address : KF_WINDOW_BYTES;
}

void kf_check_range(const void *address, u64 size, int write) {
    if (!size || (u64)address < KF_USER_LIMIT) return;
    if (kf_checks_initialization()) {
        if (size > survivable_size(address)) kf_abandon(); /* the build with ASan reports it */
        return;
    }
    const u8 *first_bad = __asan_region_is_poisoned(address, size < MAX_RANGE ? size : MAX_RANGE);
    if (first_bad || size > MAX_RANGE) bad_access(address, first_bad ? first_bad : address, size, write);
}

long long kf_first_unset(const void *address, u64 size) {
    return size && kf_checks_initialization() ? __msan_test_shadow(address, size) : -1;
}

void kf_check_disclosure(const void *address, u64 size, const kf_stack *where) {
    long offset = kf_first_unset(address, size);
    if (offset < 0) return;
    if (wants_full_report()) __msan_check_mem_is_initialized(address, size);
    kf_note("infoleak", 0, where, "byte %ld of the %llu bytes that go to the caller was never set", offset, size);
}

#define ASAN_REPORTS(size) \
    void __wrap___asan_report_load##size(u8 *address) { bad_access(address, address, size, 0); } \
    void __wrap___asan_report_store##size(u8 *address) { bad_access(address, address, size, 1); }
ASAN_REPORTS(1) ASAN_REPORTS(2) ASAN_REPORTS(4) ASAN_REPORTS(8) ASAN_REPORTS(16)
void __wrap___asan_report_load_n(u8 *address, u64 size) { bad_access(address, address, size, 0); }
void __wrap___asan_report_store_n(u8 *address, u64 size) { bad_access(address, address, size, 1); }

/* Assignments of whole structures. The sanitizers' own libraries come through here too. */
#define FROM_DRIVER (__builtin_return_address(0) > (void *)kf_first_code && __builtin_return_address(0) < (void *)kf_end_code)
#define COPIES(tool) \
    OPTIONAL void *__real___##tool##_memcpy(void *, void *, u64), *__real___##tool##_memset(void *, int, u64); \
    void *__wrap___##tool##_memcpy(void *to, void *from, u64 size) { \
        return FROM_DRIVER ? kf_move(to, from, size), to : __real___##tool##_memcpy(to, from, size); \
    } \
    void *__wrap___##tool##_memset(void *to, int value, u64 size) { \
        return FROM_DRIVER ? kf_fill(to, value, size), to : __real___##tool##_memset(to, value, size); \
    }
COPIES(asan) COPIES(msan)

/* Which of the two clang calls depends on its version. */
#define MSAN_WARNING(name) \
    OPTIONAL void __real_##name(u32 origin); \
    void __wrap_##name(u32 origin) { \
        if (wants_full_report()) __real_##name(origin); \
        kf_crash("uninitialized", kf.entered, "a value that was never set decides a branch or an address"); \
    }
MSAN_WARNING(__msan_warning_with_origin_noreturn) MSAN_WARNING(__msan_warning_noreturn)

void __wrap___ubsan_handle_out_of_bounds_abort(void *source, u64 index) {
    kf_crash("buffer-length", 0, "index %lld is outside its array", index);
}

void __wrap___ubsan_handle_divrem_overflow_abort(void) { kf_crash("divide-by-zero", 1, "division by zero"); }

void __wrap___sanitizer_cov_trace_pc_indir(char *callee) {
    if (callee < __executable_start || callee >= etext) kf_bad_address((u64)callee, "call");
}

static void fault(int number, siginfo_t *about, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    u64 address = (u64)about->si_addr, *frame = __builtin_frame_address(0);
    frame[0] = registers[REG_RBP], frame[1] = registers[REG_RIP] + 1; /* so that kf_capture sees the faulting code */
    if (number == SIGFPE) kf_crash("divide-by-zero", 1, "a division overflows");
    if (number == SIGILL) kf_crash("wild-pointer", 1, "an illegal instruction");
    /* A fault in a sanitizer's shadow stands for the address that the driver was about to use. */
    int own = address && (address < 0x7FFF0000 || address >= 0x500000000000ULL);
    kf_bad_address(own ? address : kf.last_address, "access");
}

void kf_catch_faults(void) {
    static const struct sigaction action = {.sa_sigaction = fault, .sa_flags = SA_SIGINFO | SA_NODEFER};
    sigaction(SIGSEGV, &action, 0);
    sigaction(SIGBUS, &action, 0);
    sigaction(SIGFPE, &action, 0);
    sigaction(SIGILL, &action, 0);
}

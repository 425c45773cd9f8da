/* libFuzzer's entry point, and what is printed when a contract breaks. A crash ends its input, not the process, so one
 * shallow bug does not hide the others. native/process.py reads the lines that start with KF-. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../host.h"

#define MAX_SEEN 512
#define MAX_REPEAT 64
#define REPEAT_STEPS 100000 /* a costly call is not repeated past this many memory accesses */

extern char __executable_start[];
extern u8 __start___sancov_cntrs[], __stop___sancov_cntrs[];
extern const u64 __start___sancov_pcs[];
extern void kf_first_code(void), kf_last_code(void);

kf_state kf;
static jmp_buf *escape;
static const u8 *input;
static size_t input_size;
static const char *crash_folder;
static u64 seen[MAX_SEEN], runs, reached_runs;
static int seen_count, ever_reached;
static double started, budget, linger, stop_at;
static u8 *covered;

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9 - started;
}

static int is_past(double seconds) { return seconds && cpu_seconds() > seconds; }

/* While fuzzing each thing is said once. A replay says everything about each input. */
static int is_new(u64 key) {
    for (int i = 0; i < seen_count; i++)
        if (seen[i] == key) return 0;
    if (seen_count == MAX_SEEN) return 0;
    seen[seen_count++] = key;
    return 1;
}

void kf_capture(kf_stack *stack) {
    u64 *frame = __builtin_frame_address(0);
    int depth = 0;
    while (depth < KF_STACK_DEPTH && (u64)frame < kf.stack_top && (u64 *)frame[0] > frame) {
        if (frame[1] > (u64)kf_first_code && frame[1] < (u64)kf_last_code) stack->frames[depth++] = frame[1] - 1;
        frame = (u64 *)frame[0];
    }
    if (depth < KF_STACK_DEPTH) stack->frames[depth] = 0;
}

static void save_input(char *path, size_t room) {
    snprintf(path, room, "%s/raw-%d-%d.bin", crash_folder, getpid(), seen_count);
    FILE *file = fopen(path, "wb");
    if (!file) return;
    fwrite(input, 1, input_size, file);
    fclose(file);
}

void kf_note(const char *kind, int fragile, const kf_stack *where, const char *format, ...) {
    if (kf.loading) return kf_incomplete("loading the driver on the shim went wrong");
    if (!kf.reached) return; /* some other function's bug */
    kf_stack here;
    if (!where) kf_capture(&here), where = &here;
    const char *doubt = kf.stand_in ? kf.stand_in : fragile > 1 ? "the harness made up this memory" :
                        fragile && kf.incomplete ? kf.incomplete : "";
    if (!is_new(where->frames[0] * 31 + (u64)format * 7 + (u64)kind + (*doubt != 0) + 2 * kf.raced)) return;
    char message[300], path[4096] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (crash_folder) save_input(path, sizeof path);
    dprintf(2, "\nKF-CRASH\t%s\t%s\t%s\t%d\t%.4f\t%s\t", kind, message, doubt, kf.raced, cpu_seconds(), path);
    for (int i = 0; i < KF_STACK_DEPTH && where->frames[i]; i++)
        dprintf(2, "%#llx ", where->frames[i] - (u64)__executable_start);
    dprintf(2, "\n");
    if (linger && !*doubt) stop_at = cpu_seconds() + linger;
}

void kf_abandon(void) {
    if (!escape) abort();
    _longjmp(*escape, 1);
}

/* Whether the step came to its end. */
int kf_attempt(void (*step)(void)) {
    jmp_buf here, *outer = escape;
    volatile int finished = 0;
    escape = &here;
    kf.steps = 0;
    if (!_setjmp(here)) step(), finished = 1;
    escape = outer;
    kf.frames = 0;
    kf.irql = 0;
    return finished;
}

void kf_incomplete(const char *why) {
    if (kf.incomplete) return;
    kf.incomplete = why;
    if (is_new((u64)why)) dprintf(2, "\nKF-INCOMPLETE\t%s\n", why);
}

u64 kf_stand_in(const char *what) {
    if (kf.loading) kf_incomplete(what);
    else if (!kf.stand_in) kf.stand_in = what;
    return 0;
}

void kf_unbuilt(const char *where) {
    if (kf.loading) kf_incomplete("part of the code that loads the driver was not built");
    else if (is_new((u64)where)) dprintf(2, "\nKF-UNBUILT\t%s\n", where);
    if (!kf.loading) ever_reached = 0;
    kf_abandon();
}

void kf_reached(void) {
    u64 *caller = *(u64 **)__builtin_frame_address(0);
    if (!kf.loading) kf.reached = ever_reached = 1;
    kf.target_frame = (u64)caller, kf.target_return = caller[1];
}

/* How many of the driver's functions the target has called to get here, or -1 if it is not running. */
int kf_below_target(void) {
    int depth = -1;
    for (u64 *frame = __builtin_frame_address(0); (u64)frame < kf.stack_top && (u64 *)frame[0] > frame; frame = (u64 *)frame[0]) {
        if ((u64)frame == kf.target_frame && frame[1] == kf.target_return) return depth;
        depth += frame[1] > (u64)kf_first_code && frame[1] < (u64)kf_last_code;
    }
    return -1;
}

/* An input can spell out the bytes that unset memory is filled with. */
int kf_input_looks_unset(void) {
    size_t run = 0;
    for (size_t i = 0; i < input_size && run < 4; i++) run = input[i] == 0xAA ? run + 1 : 0;
    return run == 4;
}

int kf_fails(void) {
    if (kf.loading || ++kf.fallible != kf.call.failure) return 0;
    kf.null_from_state = 0;
    return 1;
}

int kf_choice(void) {
    int bit = kf.call.choices & 1;
    kf.call.choices >>= 1;
    return bit;
}

static void print_totals(void) {
    dprintf(2, "\nKF-TOTALS\t%llu\t%llu\t%.3f\n", runs, reached_runs, cpu_seconds());
    for (u8 *counter = __start___sancov_cntrs; covered && counter < __stop___sancov_cntrs; counter++) {
        size_t number = counter - __start___sancov_cntrs;
        dprintf(2, "KF-BLOCK\t%#llx\t%d\n", __start___sancov_pcs[2 * number] - (u64)__executable_start, covered[number]);
    }
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    crash_folder = getenv("KF_CRASHES");
    if (getenv("KF_SECONDS")) budget = atof(getenv("KF_SECONDS"));
    if (getenv("KF_LINGER")) linger = atof(getenv("KF_LINGER"));
    if (getenv("KF_COVERAGE")) covered = calloc(__stop___sancov_cntrs - __start___sancov_cntrs, 1);
    started = cpu_seconds();
    atexit(print_totals);
    return 0;
}

static int send_calls(const u8 *data, size_t size) {
    kf_call call;
    for (int sent = 0; sent < KF_MAX_CALLS && size >= sizeof call; sent++) {
        memcpy(&call, data, sizeof call);
        data += sizeof call, size -= sizeof call;
        if (call.size > size) call.size = size;
        u64 steps = 0;
        for (int turn = 0; turn <= (call.repeat < MAX_REPEAT ? call.repeat : 0) && steps < REPEAT_STEPS; turn++) {
            kf.call = call, kf.data = data;
            kf_begin_call();
            if (!kf_attempt(kf_send_call)) return 0;
            steps += kf.steps;
        }
        data += call.size, size -= call.size;
    }
    return 1;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size) {
    if (!runs++) kf_catch_faults();
    if (!crash_folder) seen_count = 0;
    kf_reset_memory();
    kf = (kf_state){.loading = 1, .stack_top = (u64)__builtin_frame_address(0)};
    input = data, input_size = size, ever_reached = 0;
    kf_begin_call();
    kf_load_driver();
    kf.loading = 0;
    if (send_calls(data, size)) {
        kf.call = (kf_call){0};
        kf_begin_call();
        kf.reached = ever_reached;
        if (kf_attempt(kf_close_driver)) kf_check_leaks();
    }
    reached_runs += ever_reached;
    for (u8 *counter = __start___sancov_cntrs; covered && counter < __stop___sancov_cntrs; counter++)
        covered[counter - __start___sancov_cntrs] |= *counter != 0;
    if (crash_folder && !(runs & (runs - 1))) print_totals(); /* in case a limit ends the process */
    if (runs % 64 == 0 && (is_past(stop_at) || is_past(budget))) print_totals(), _exit(0);
    return 0;
}

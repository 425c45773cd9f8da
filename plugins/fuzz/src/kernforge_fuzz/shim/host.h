/* The shim has two halves. host/ is plain Linux C, built with no sanitizer, that watches every memory access.
 * kernel/ is written in the driver's own dialect and implements the routines that a driver calls. This file is what
 * they share. One input is one life of the driver: load it, send the input's calls, look for leaks, forget it all. */
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

/* Everything below KF_USER_LIMIT is user space. Only KF_WINDOWS windows in it are mapped. */
#define KF_USER_LIMIT 0x10000000000ULL
#define KF_WINDOW(number) (0x10000000ULL * ((number) + 1))
#define KF_WINDOW_BYTES 0x10000
#define KF_WINDOWS 4
#define KF_INPUT_WINDOW 0
#define KF_OUTPUT_WINDOW 1
#define KF_MAX_CALLS 8
#define KF_STACK_DEPTH 12
#define KF_OBJECT_HEADER 256
#define KF_OTHER_PROCESS 0x2000 /* the id of the first process that callbacks hear of */
#define KF_REACH (1ULL << 36) /* a 32-bit index times a small element */

/* An input is a row of these, each followed by `size` bytes of data. inputs.py writes the same layout. */
typedef struct __attribute__((packed)) {
    u32 code, input_length, output_length;
    u8 major;
    u8 pointers; /* a kf_pointer for the input buffer in the low half, and for the output buffer in the high half */
    u8 race;     /* 1 to 16: which repeated read of user memory sees another value */
    u8 failure;  /* which of the call's fallible routines fails, from 1 */
    u32 choices; /* a bit for each question that the shim answers either way */
    u16 repeat, size;
} kf_call;

/* A call's `major` is a major function for the target's entry point, or from KF_REQUEST up it goes to another one. */
enum kf_door {
    KF_REQUEST = 0x80, KF_OPERATION = 0xC0, /* plus a major function: for the device, and for the minifilter */
    KF_MESSAGE = 0xE0, KF_DISCONNECT, KF_PROCESS, KF_THREAD, KF_IMAGE, KF_OPEN_HANDLE, KF_REGISTRY,
};

enum kf_pointer { KF_VALID, KF_NULL, KF_WINDOW_END, KF_MISALIGNED, KF_KERNEL, KF_UNMAPPED };

typedef struct { u64 frames[KF_STACK_DEPTH]; } kf_stack;

enum kf_kind {
    KF_POOL, KF_MDL, KF_OWN_IRP, KF_OBJECT, KF_FOREIGN_OBJECT, KF_HANDLE, KF_CONTEXT, KF_FILE_NAME, /* the driver frees */
    KF_SYSTEM, KF_IRP, KF_REQUEST_BUFFER,                                                          /* the system frees */
};

typedef struct {
    u8 *start;
    u64 size;
    enum kf_kind kind;
    int references, subtype;
    u8 live, paged, counted, reachable;
    u8 freed_by_target;
    u8 opaque; /* a kernel object: past KF_OBJECT_HEADER it holds zeros, where Windows has undocumented fields */
    void (*destroy)(void *);
    kf_stack origin;
} kf_block;

typedef struct kf_frame {
    u64 resume[32];
    struct kf_frame *outer;
    int catches, open;
} kf_frame;

typedef struct {
    kf_call call;
    const u8 *data;
    int loading;            /* DriverEntry and its like are running: no input has arrived yet */
    int entered;            /* DriverEntry ran, and may have left part of the state unset */
    int direct;             /* the harness, not the I/O manager, chose the arguments */
    int reached;            /* the target has run during this call */
    int raced;
    int null_from_state;    /* the last null pointer came out of the driver's state, not from the caller */
    const void *request;    /* the IRP or its like: null pointers in it are the caller's doing */
    const char *stand_in;   /* something made up took part in a call */
    const char *incomplete; /* why the driver's state may differ from its state on Windows */
    u64 tail, tail_size;    /* the part of the system buffer that is past the input */
    u64 reply, reply_size, reply_length; /* the buffer that goes back to the caller, and where its length is kept */
    u64 target_frame, target_return;
    u8 irql;
    u32 fallible;
    u64 steps, last_address, stack_top;
    kf_frame *frames;
} kf_state;

/* The generated harness defines kf_target. */
typedef struct {
    const char *driver; /* the name of a function in kernel/run.c's table */
    void *entry;
    void (*invoke)(void);
    u32 code_count, major_count, door_count, device_flags;
    int method; /* the transfer method of every control code, or -1 to leave it to the input */
    const u32 *codes;
    const u8 *majors, *doors; /* for the target's entry point, and for the driver's others */
} kf_harness;

extern kf_state kf;
extern const kf_harness kf_target;
extern int kf_exception_code;

/* host/reports.c. A note lets the call go on; a crash ends the input. `fragile` is 1 for what a wrong state can cause,
 * and 2 for what the harness caused. */
void kf_capture(kf_stack *stack);
void kf_note(const char *kind, int fragile, const kf_stack *where, const char *format, ...);
#define kf_crash(kind, fragile, ...) (kf_note(kind, fragile, 0, __VA_ARGS__), kf_abandon())
__attribute__((noreturn)) void kf_abandon(void);
int kf_attempt(void (*step)(void));
void kf_incomplete(const char *why);
u64 kf_stand_in(const char *name);
void kf_unbuilt(const char *where);
void kf_reached(void);
int kf_below_target(void);
int kf_input_looks_unset(void);
int kf_fails(void);
int kf_choice(void);

/* host/blocks.c */
void *kf_allocate(u64 size, enum kf_kind kind, int zeroed);
kf_block *kf_find(const void *address);
void kf_release(kf_block *block);
int kf_is_stale(const kf_block *block);
void *kf_invent(const char *what);
int kf_is_input(const void *address);
int kf_invented(const void *address);
int kf_near_block(u64 address);
void kf_check_leaks(void);
void kf_reset_memory(void);

/* host/user.c */
void kf_begin_call(void);
void *kf_user_buffer(int window, enum kf_pointer pointer, u64 length);
int kf_user_mapped(const void *address, u64 length);
void *kf_capture_user(const void *address, u64 length);
void kf_probe(const void *address, u64 length, u32 alignment, int write);
void kf_access(u64 address, u64 size, int write);
void kf_bad_address(u64 address, const char *action);
int kf_in_input(u64 value, u64 slack);
const kf_stack *kf_reply_author(void);
int kf_made_up(u64 address);
void kf_move(void *target, const void *source, u64 size);
void kf_fill(void *target, int value, u64 size);
__attribute__((noreturn)) void kf_raise(int code);

/* host/mutator.c */
void kf_suggest(const void *text, u64 size);

/* host/sanitizers.c */
void kf_check_range(const void *address, u64 size, int write);
long long kf_first_unset(const void *address, u64 size);
void kf_check_disclosure(const void *address, u64 size, const kf_stack *where);
void kf_set_initialized(const void *address, u64 size, int initialized);
int kf_checks_initialization(void);
void kf_catch_faults(void);

/* kernel/run.c */
void kf_load_driver(void);
void kf_send_call(void);
void kf_close_driver(void);

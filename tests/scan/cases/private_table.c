#include <ntddk.h>

#ifdef FIXED
#define CHOOSE(bad, good) good
#else
#define CHOOSE(bad, good) bad
#endif

/* Handlers that the driver dispatches itself. Two show what `Arguments` holds; the third forgot. */
static ULONG Counter;

static VOID GetCounter(ULONG64 *Arguments)
{
    ULONG *out = (ULONG *)Arguments[1];
    ProbeForWrite(out, sizeof(*out), 1);
    *out = Counter;
}

static VOID SetCounter(ULONG64 *Arguments)
{
    ULONG *in = (ULONG *)Arguments[1];
    ProbeForRead(in, sizeof(*in), 1);
    Counter = *in;
}

static VOID TakeCounter(ULONG64 *Arguments)
{
    ULONG *out = (ULONG *)Arguments[1];
    CHOOSE(, ProbeForWrite(out, sizeof(*out), 1));
    *out = Counter; // expect: windows-kernel-method-neither-user-buffer
}

VOID (*Handlers[])(ULONG64 *) = { GetCounter, SetCounter, TakeCounter };

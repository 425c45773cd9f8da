// What the WDK declares and mingw-w64 does not. Included ahead of each driver source.
#define __INTRINSIC_DEFINED_InterlockedBitTestAndSet
#define __INTRINSIC_DEFINED_InterlockedBitTestAndReset
#include <ntifs.h>

extern "C" {
NTSTATUS CmCallbackGetKeyObjectIDEx(PLARGE_INTEGER, PVOID, PULONG_PTR, PCUNICODE_STRING*, ULONG);
void CmCallbackReleaseKeyObjectIDEx(PCUNICODE_STRING);
}

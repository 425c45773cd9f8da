/* Checks Microsoft's C as it runs. A difference divides by zero, and the last line shows that all of it ran. */
#include <ntddk.h>
#include <pshpack1.h>
typedef struct { char a; long b; } PACKED;
#include <poppack.h>
typedef struct { char a : 1; int b : 1; } BITS;

#define EXPECT(condition) (Zero = 1 / !!(condition) - 1)
#define TRACE(format, ...) DbgPrint(__FUNCTION__ ": " format, __VA_ARGS__)

static int Zero, Ran, Abnormal;

static int Leave(int way)
{
    for (int i = 0; i < 1; i++) {
        __try {
            __try {
                switch (way) { case 9: break; }
                while (way == 9) break;
                if (way == 0) return 10 + Ran;
                if (way == 1) goto Out;
                if (way == 2) break;
                if (way == 3) continue;
                if (way == 4) __leave;
                if (way == 5) ExRaiseStatus(STATUS_NO_MEMORY);
            } __finally {
                Ran++;
                Abnormal = AbnormalTermination();
            }
        } __finally {
            Ran++;
        }
        return 20;
    }
    return 30;
Out:
    return 40;
}

static int Catch(int way)
{
    int step = 0;

    Ran = 0;
    try {
        try {
            step = 1;
            return Leave(way);
        } except (GetExceptionCode() == STATUS_ACCESS_VIOLATION ? EXCEPTION_EXECUTE_HANDLER : EXCEPTION_CONTINUE_SEARCH) {
            return -2;
        }
    } except (EXCEPTION_EXECUTE_HANDLER) {
        return -step;
    }
}

void Check(void)
{
    static const int results[] = {10, 40, 30, 30, 20, -1, 20};

    for (int way = 0; way < 7; way++) {
        EXPECT(Catch(way) == results[way]);
        EXPECT(Ran == 2);
        EXPECT(Abnormal == (way != 4 && way != 6));
    }
    TRACE("no arguments");
    EXPECT(sizeof(long) == 4 && sizeof(1L) == 4 && sizeof(long long) == 8 && sizeof(unsigned __int64) == 8);
    EXPECT(sizeof(PACKED) == 5 && sizeof(BITS) == 8);
    EXPECT(wcslen(L"driver") == 6 && sizeof("long") == 5);
    EXPECT(!NT_SUCCESS(STATUS_NO_MEMORY) && STATUS_NO_MEMORY < 0);
    KeBugCheck(0xE2); // REACHED
}

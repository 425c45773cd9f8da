/* Generic tables, splay and AVL alike, each kept as a sorted list. Elements come from the driver's own allocator. */
#include "shared.h"

typedef struct element { struct element *next; u64 unused[3]; UCHAR data[]; } element;
typedef struct {
    RTL_GENERIC_COMPARE_RESULTS (*compare)(PVOID, PVOID, PVOID);
    PVOID (*allocate)(PVOID, CLONG);
    void (*release)(PVOID, PVOID);
    element *first, *cursor;
    ULONG count;
} table;

API void kf_initialize_table(PVOID given, PVOID compare, PVOID allocate, PVOID release) {
    *(table *)given = (table){compare, allocate, release};
}

/* The link to the first element that is not less than the key. */
static element **place_of(table *in, PVOID key, BOOLEAN *found) {
    element **link = &in->first;
    RTL_GENERIC_COMPARE_RESULTS order = GenericLessThan;
    while (*link && (order = in->compare(in, key, (*link)->data)) == GenericGreaterThan) link = &(*link)->next;
    *found = order == GenericEqual;
    return link;
}

API PVOID RtlLookupElementGenericTableAvl(PVOID in, PVOID key) {
    BOOLEAN found;
    element **link = place_of(in, key, &found);
    return found ? (*link)->data : NULL;
}

API PVOID RtlInsertElementGenericTableAvl(PVOID given, PVOID data, CLONG size, PBOOLEAN is_new) {
    table *in = given;
    BOOLEAN found;
    if (!in->allocate) kf_abandon();
    element **link = place_of(in, data, &found), *made = found ? NULL : in->allocate(in, sizeof(element) + size);
    if (is_new) *is_new = made != NULL;
    if (!made) return found ? (*link)->data : NULL;
    made->next = *link, *link = made, in->count++;
    return RtlCopyMemory((PVOID)made->data, data, size);
}

API BOOLEAN RtlDeleteElementGenericTableAvl(PVOID given, PVOID key) {
    table *in = given;
    BOOLEAN found;
    element **link = place_of(in, key, &found), *doomed = *link;
    if (!found) return FALSE;
    if (in->cursor == doomed) in->cursor = link == &in->first ? NULL : (element *)link;
    *link = doomed->next, in->count--;
    return in->release(in, doomed), TRUE;
}

API PVOID RtlEnumerateGenericTableWithoutSplayingAvl(PVOID in, PVOID *position) {
    element *next = *position ? ((element *)*position)->next : ((table *)in)->first;
    if (next) *position = next;
    return next ? next->data : NULL;
}

API PVOID RtlEnumerateGenericTableAvl(PVOID in, BOOLEAN restart) {
    if (restart) ((table *)in)->cursor = NULL;
    return RtlEnumerateGenericTableWithoutSplayingAvl(in, (PVOID *)&((table *)in)->cursor);
}

API PVOID RtlGetElementGenericTableAvl(PVOID in, ULONG index) {
    element *each = ((table *)in)->first;
    while (each && index--) each = each->next;
    return each ? each->data : NULL;
}

API ULONG RtlNumberGenericTableElementsAvl(PVOID in) { return ((table *)in)->count; }
#define RtlIsGenericTableEmptyAvl(in) (!RtlNumberGenericTableElementsAvl(in))
#define RtlInitializeGenericTableAvl(in, compare, allocate, release, context) \
    kf_initialize_table(in, (PVOID)(compare), (PVOID)(allocate), (PVOID)(release))
#define RtlInitializeGenericTable RtlInitializeGenericTableAvl
#define RtlLookupElementGenericTable RtlLookupElementGenericTableAvl
#define RtlInsertElementGenericTable RtlInsertElementGenericTableAvl
#define RtlDeleteElementGenericTable RtlDeleteElementGenericTableAvl
#define RtlEnumerateGenericTableWithoutSplaying RtlEnumerateGenericTableWithoutSplayingAvl
#define RtlEnumerateGenericTable RtlEnumerateGenericTableAvl
#define RtlGetElementGenericTable RtlGetElementGenericTableAvl
#define RtlNumberGenericTableElements RtlNumberGenericTableElementsAvl
#define RtlIsGenericTableEmpty RtlIsGenericTableEmptyAvl

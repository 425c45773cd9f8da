/* Changes one call of an input at a time, so that the row of calls stays well formed. */
#include <stddef.h>
#include <string.h>

#include "../host.h"

#define MAX_DATA 4096
#define MAX_SUGGESTIONS 32

typedef struct { kf_call call; u8 data[MAX_DATA]; } whole_call;

size_t LLVMFuzzerMutate(u8 *data, size_t size, size_t room);

static whole_call calls[KF_MAX_CALLS];
static u64 state;
static struct { u32 size; u8 text[256]; } suggestions[MAX_SUGGESTIONS];
static u32 suggestion_count;

/* Keeps wide text that the driver compares with, if it is the driver's own and not the input's. */
void kf_suggest(const void *text, u64 size) {
    extern char __executable_start[], kf_last_bss;
    if ((char *)text < __executable_start || (char *)text + size > &kf_last_bss || size > sizeof suggestions[0].text) return;
    static const void *known[MAX_SUGGESTIONS];
    for (u32 i = 0; i < suggestion_count; i++)
        if (known[i] == text) return;
    if (!size || suggestion_count == MAX_SUGGESTIONS) return;
    known[suggestion_count] = text, suggestions[suggestion_count].size = size;
    for (u64 i = 0; i < size; i++) suggestions[suggestion_count].text[i] = ((const u8 *)text)[i];
    suggestion_count++;
}

static u32 below(u32 limit) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (state >> 33) % limit;
}

static u32 edge_value(u32 old) {
    switch (below(6)) {
    case 0: return below(65);
    case 1: return (1u << below(13)) + below(3) - 1;
    case 2: return -1 - below(17);
    case 3: return (1u << below(32)) + below(3) - 1;
    case 4: return old + below(17) - 8;
    default: return LLVMFuzzerMutate((u8 *)&old, sizeof old, sizeof old), old;
    }
}

static void choose_operation(kf_call *call) {
    if (kf_target.code_count) call->code = kf_target.codes[below(kf_target.code_count)];
    if (kf_target.major_count) call->major = kf_target.majors[below(kf_target.major_count)];
    if (kf_target.door_count && below(2)) call->major = kf_target.doors[below(kf_target.door_count)];
}

static void grow(whole_call *one, u32 size) {
    if (size <= one->call.size || size > MAX_DATA) return;
    memset(one->data + one->call.size, 0, size - one->call.size);
    one->call.size = size;
}

/* Sets one aligned field of the data to an edge value, or to a pointer into user space. */
static void set_field(whole_call *one) {
    u32 width = 1 << below(4), offset = below(below(2) ? 32 : one->call.size + 8) & -width;
    u64 value = 0;
    grow(one, offset + width);
    if (offset + width > one->call.size) return;
    memcpy(&value, one->data + offset, width);
    value = width == 8 && below(2) ? KF_WINDOW(2 + below(2)) : (u64)(int)edge_value(value);
    memcpy(one->data + offset, &value, width);
}

/* Makes it the whole of a name, or its last part or extension. */
static void use_suggestion(whole_call *one) {
    u32 chosen = below(suggestion_count), start = below(2) * (one->call.size & 0x3FE);
    if (below(2)) one->data[start++] = below(2) ? '.' : '\\', one->data[start++] = 0;
    memcpy(one->data + start, suggestions[chosen].text, suggestions[chosen].size);
    one->call.size = start + suggestions[chosen].size;
}

static void change(whole_call *one) {
    kf_call *call = &one->call;
    if (suggestion_count && !below(16)) return use_suggestion(one);
    switch (below(24)) {
    case 0: choose_operation(call); break;
    case 1: LLVMFuzzerMutate((u8 *)call, sizeof call->code, sizeof call->code); break;
    case 2: case 3: call->input_length = edge_value(call->input_length); break;
    case 4: case 5: call->output_length = edge_value(call->output_length); break;
    case 6: call->pointers = below(2) * below(KF_UNMAPPED + 1) | below(2) * below(KF_UNMAPPED + 1) << 4; break;
    case 7: call->race = below(17); break;
    case 8: call->failure = below(below(4) ? 5 : 32); break;
    case 9: call->choices = below(2) ? call->choices ^ 1u << below(12) : below(-1); break;
    case 10: call->repeat = below(16) ? 0 : below(64); break;
    case 11: call->input_length = call->size; break;
    case 12: case 13: case 14: case 15: set_field(one); break;
    default:
        grow(one, call->input_length < 64 ? call->input_length : 8 << below(4));
        if (!call->size) grow(one, 4);
        call->size = LLVMFuzzerMutate(one->data, call->size, call->size < 512 ? 512 : MAX_DATA);
    }
}

static u32 read_calls(const u8 *data, size_t size) {
    u32 count = 0;
    for (; count < KF_MAX_CALLS && size >= sizeof(kf_call); count++) {
        kf_call *call = memcpy(&calls[count].call, data, sizeof *call);
        data += sizeof *call, size -= sizeof *call;
        if (call->size > size) call->size = size;
        if (call->size > MAX_DATA) call->size = MAX_DATA;
        memcpy(calls[count].data, data, call->size);
        data += call->size, size -= call->size;
    }
    return count;
}

size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t room, unsigned seed) {
    state = seed;
    u32 count = read_calls(data, size), chosen = count ? below(count) : 0, action = below(16);
    if (!count) {
        calls[count++].call = (kf_call){0};
        choose_operation(&calls[0].call);
    } else if (action == 0 && count < KF_MAX_CALLS) {
        memmove(&calls[chosen + 1], &calls[chosen], (count++ - chosen) * sizeof calls[0]);
        if (below(4)) choose_operation(&calls[chosen + below(2)].call);
    } else if (action <= 2 && count > 1) {
        memmove(&calls[chosen], &calls[chosen + 1], (--count - chosen) * sizeof calls[0]);
    } else {
        change(&calls[chosen]);
    }
    size = 0;
    for (u32 i = 0; i < count && size + sizeof(kf_call) + calls[i].call.size <= room; i++) {
        memcpy(data + size, &calls[i], sizeof(kf_call) + calls[i].call.size);
        size += sizeof(kf_call) + calls[i].call.size;
    }
    return size;
}

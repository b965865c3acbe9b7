#include "plan/transfer.h"

bool nh_transfer_note(nh_transfer *transfer, nh_status status) {
    transfer->failed |= status != NH_OK;
    if (transfer->unpacker)
        transfer->unpacker->failed |= transfer->failed;
    return !transfer->failed;
}

bool nh_transfer_can_build(const nh_transfer *transfer) { return transfer->unpacker && !transfer->unpacker->failed; }

uint64_t nh_transfer_number(nh_transfer *transfer, uint64_t value, uint64_t most) {
    if (transfer->unpacker)
        return most == UINT64_MAX ? nh_unpack_uint(transfer->unpacker) : nh_unpack_below(transfer->unpacker, most + 1);
    nh_pack_uint(transfer->packer, value);
    return value;
}

void nh_transfer_int(nh_transfer *transfer, int64_t *value) {
    if (transfer->unpacker)
        *value = nh_unpack_int(transfer->unpacker);
    else
        nh_pack_int(transfer->packer, *value);
}

void nh_transfer_text(nh_transfer *transfer, const char **text) {
    if (transfer->unpacker)
        *text = nh_unpack_text(transfer->unpacker);
    else
        nh_pack_text(transfer->packer, *text);
}

void nh_transfer_type(nh_transfer *transfer, const nh_type **type) {
    if (transfer->unpacker)
        *type = nh_unpack_type(transfer->unpacker);
    else
        nh_pack_type(transfer->packer, *type);
}

void *nh_transfer_array(nh_transfer *transfer, void *items, size_t *count, size_t item_size) {
    void *array;
    if (transfer->unpacker) {
        array = nh_unpack_array(transfer->unpacker, item_size, count);
        memcpy(items, &array, sizeof array);
    } else {
        nh_pack_uint(transfer->packer, *count);
        memcpy(&array, items, sizeof array);
    }
    return array;
}

void nh_transfer_column(nh_transfer *transfer, nh_column *column) {
    NH_TRANSFER(transfer, column->id, INT32_MAX);
    nh_transfer_text(transfer, &column->name);
    nh_transfer_type(transfer, &column->type);
}

/* expr_codec.c: the msgpack form of an expression: its kind, its own fields, then its arguments. */
#include "plan/transfer.h"

typedef enum { PLAIN_CALL, CAST, TRY_CAST } call_form;

/* A literal goes as an encoded chunk in the bytes: beside them, a long IN list would need a message part for each. */
static nh_status pack_literal(nh_packer *packer, nh_vector literal, nh_error *err) {
    nh_chunk *chunk;
    nh_bytes encoded = {0};
    NH_TRY(nh_chunk_new(NULL, &(nh_batch){1, 1, &literal}, &chunk, err));
    nh_status status = nh_chunk_encode(chunk, &encoded, err);
    nh_pack_slice(packer, (nh_slice){encoded.data, encoded.size});
    nh_bytes_free(&encoded);
    nh_chunk_release(chunk);
    return status;
}

static nh_status unpack_literal(nh_transfer *transfer, const nh_expr **out, nh_error *err) {
    nh_chunk *chunk;
    NH_TRY(nh_chunk_decode(NULL, nh_unpack_slice(transfer->unpacker), &chunk, err));
    const nh_batch *batch = nh_chunk_batch(chunk);
    nh_status status = batch->row_count == 1 && batch->column_count == 1
                           ? nh_expr_literal(transfer->planner, batch->columns, out, err)
                           : nh_fail(err, "CORRUPT_DATA", "a literal is not one value");
    nh_chunk_release(chunk);
    return status;
}

static void transfer_expr(nh_transfer *transfer, const nh_expr **expr, unsigned depth);

static void transfer_args(nh_transfer *transfer, nh_expr *draft, unsigned depth) {
    const nh_expr **args = NH_TRANSFER_ARRAY(transfer, draft->args, draft->arg_count);
    for (size_t i = 0; i < draft->arg_count; i++)
        transfer_expr(transfer, &args[i], depth + 1);
}

static nh_status transfer_call(nh_transfer *transfer, nh_expr *draft, const nh_expr **out, unsigned depth) {
    const nh_function *function = draft->binding.function;
    const char *name = function ? function->name : NULL;
    call_form form = function == &nh_cast_function ? CAST : function == &nh_try_cast_function ? TRY_CAST : PLAIN_CALL;
    NH_TRANSFER(transfer, form, TRY_CAST);
    nh_transfer_text(transfer, &name);
    nh_transfer_type(transfer, &draft->type);
    transfer_args(transfer, draft, depth);
    if (!nh_transfer_can_build(transfer))
        return NH_OK;
    nh_error *err = transfer->err;
    if (form != PLAIN_CALL && draft->arg_count == 1)
        return (form == CAST ? nh_expr_cast : nh_expr_try_cast)(transfer->planner, *draft->args, draft->type, out, err);
    NH_TRY(nh_expr_call_named(transfer->planner, name, draft->args, draft->arg_count, out, err));
    return (*out)->type == draft->type ? NH_OK : nh_fail(err, "CORRUPT_DATA", "a call of %s changed its type", name);
}

static nh_status transfer_user(nh_transfer *transfer, nh_expr *draft, const nh_expr **out, unsigned depth) {
    nh_user_function *user = &draft->user;
    nh_transfer_text(transfer, &user->name);
    NH_TRANSFER(transfer, user->kind, NH_AGGREGATE);
    NH_TRANSFER(transfer, user->guest, UINT64_MAX);
    nh_transfer_type(transfer, &user->result);
    if (user->kind == NH_AGGREGATE)
        nh_transfer_type(transfer, &user->saved_type);
    transfer_args(transfer, draft, depth);
    if (!nh_transfer_can_build(transfer))
        return NH_OK;
    return nh_expr_user(transfer->planner, user, draft->args, draft->arg_count, out, transfer->err);
}

static nh_status transfer_parameter(nh_transfer *transfer, nh_expr *draft, const nh_expr **out) {
    NH_TRANSFER(transfer, draft->parameter.number, NH_MAX_PARAMETER_NUMBER);
    nh_transfer_text(transfer, &draft->parameter.name);
    nh_transfer_type(transfer, &draft->type);
    if (!nh_transfer_can_build(transfer))
        return NH_OK;
    return nh_expr_parameter(transfer->planner, draft->parameter.number, draft->parameter.name, draft->type, out,
                             transfer->err);
}

static nh_status transfer_lambda(nh_transfer *transfer, nh_expr *draft, const nh_expr **out, unsigned depth) {
    transfer_args(transfer, draft, depth);
    if (!nh_transfer_can_build(transfer))
        return NH_OK;
    return nh_expr_lambda(transfer->planner, draft->args, draft->arg_count, out, transfer->err);
}

static nh_status transfer_kind(nh_transfer *transfer, nh_expr *draft, const nh_expr **out, unsigned depth) {
    nh_error *err = transfer->err;
    switch (draft->kind) {
    case NH_EXPR_CALL: return transfer_call(transfer, draft, out, depth);
    case NH_EXPR_USER: return transfer_user(transfer, draft, out, depth);
    case NH_EXPR_LAMBDA: return transfer_lambda(transfer, draft, out, depth);
    case NH_EXPR_PARAMETER: return transfer_parameter(transfer, draft, out);
    case NH_EXPR_LITERAL:
        return transfer->packer ? pack_literal(transfer->packer, draft->literal, err)
                                : unpack_literal(transfer, out, err);
    default:
        nh_transfer_column(transfer, &draft->column);
        return nh_transfer_can_build(transfer) ? nh_expr_column(transfer->planner, draft->column, out, err) : NH_OK;
    }
}

static void transfer_expr(nh_transfer *transfer, const nh_expr **expr, unsigned depth) {
    nh_expr draft;
    if (transfer->packer)
        draft = **expr;
    else
        memset(&draft, 0, sizeof draft);
    NH_TRANSFER(transfer, draft.kind, NH_EXPR_KIND_COUNT - 1);
    if (depth > NH_MAX_EXPR_DEPTH && !transfer->failed)
        nh_transfer_note(transfer, nh_fail(transfer->err, "CORRUPT_DATA", "an expression nests too deep"));
    if (!transfer->failed)
        nh_transfer_note(transfer, transfer_kind(transfer, &draft, expr, depth));
}

void nh_transfer_expr(nh_transfer *transfer, const nh_expr **expr) { transfer_expr(transfer, expr, 1); }

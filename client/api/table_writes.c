/* table_writes.c: the verbs that write a frame to a warehouse's table. */
#include "api/step.h"

static nh_status save(const nh_frame *frame, const char *name, const char *mode, bool inserts, nh_error *err) {
    nh_table_write write = {.kind = NH_SAVE_ROWS,
                            .rows = frame->relation,
                            .matching = inserts ? NH_MATCH_POSITIONS : NH_MATCH_NAMES,
                            .must_exist = inserts};
    uint64_t changed;
    NH_TRY(nh_read_table_name(frame->session->arena, name, &write.name, err));
    NH_TRY(nh_choose_save_mode(mode ? mode : inserts ? "append" : "error", &write.mode, err));
    if (inserts && write.mode < NH_SAVE_APPEND)
        return nh_fail(err, "INVALID_SAVE_MODE", "the mode of an insert is append or overwrite, not \"%s\"", mode);
    if (inserts && write.mode == NH_SAVE_REPLACE)
        write.mode = NH_SAVE_OVERWRITE;
    return nh_engine_write_table(frame->session->engine, &write, &changed, err);
}

bool nh_frame_save_table(const char *at, nh_frame *frame, const char *name, const char *mode, bool inserts) {
    return nh_begin_call_on(at, frame) &&
           nh_end_call(at, frame->session, save(frame, name, mode, inserts, &frame->session->error));
}

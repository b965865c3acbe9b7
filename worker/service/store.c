/* store.c: the output of finished attempts, kept until the coordinator drops it. */
#include "worker/service/session.h"

typedef struct nh_stored_output {
    nh_attempt_id attempt;
    nh_spool *spool;
    atomic_size_t references; /* The store's, and one for each reader. */
    LIST_ENTRY(nh_stored_output) link;
} nh_stored_output;

static void release(nh_stored_output *output) {
    if (!output || atomic_fetch_sub(&output->references, 1) > 1)
        return;
    nh_spool_free(output->spool);
    nh_free(output);
}

static nh_stored_output *find(nh_worker_session *session, nh_attempt_id attempt) {
    nh_stored_output *output;
    LIST_FOREACH(output, &session->outputs[attempt % NH_OUTPUT_BUCKETS], link) {
        if (output->attempt == attempt)
            break;
    }
    return output;
}

nh_status nh_store_keep(nh_worker_session *session, nh_attempt_id attempt, nh_spool *spool, nh_error *err) {
    nh_stored_output *output = nh_allocate(NULL, sizeof *output);
    NH_TRY(nh_check_allocated(output, err));
    *output = (nh_stored_output){.attempt = attempt, .spool = spool, .references = 1};
    LIST_INSERT_HEAD(&session->outputs[attempt % NH_OUTPUT_BUCKETS], output, link);
    return NH_OK;
}

void nh_store_drop(nh_worker_session *session, nh_attempt_id attempt) {
    nh_lock(&session->monitor);
    nh_stored_output *output = find(session, attempt);
    if (output)
        LIST_REMOVE(output, link);
    nh_unlock(&session->monitor);
    release(output);
}

/* Only the caller's thread changes the lists by now; strays may still read them. */
void nh_store_free(nh_worker_session *session) {
    for (size_t i = 0; i < NH_OUTPUT_BUCKETS; i++) {
        while (!LIST_EMPTY(&session->outputs[i]))
            nh_store_drop(session, LIST_FIRST(&session->outputs[i])->attempt);
    }
}

static nh_status read_chunks(const nh_stored_output *output, const nh_segment *segment, size_t max_bytes,
                             nh_budget *budget, nh_chunk_list *out, nh_error *err) {
    size_t stored = output ? nh_spool_chunk_count(output->spool, segment->partition) : 0;
    if (segment->first_chunk >= stored || segment->chunk_count > stored - segment->first_chunk)
        return nh_fail(err, "WORKER_LOST", "the worker no longer has the output that was asked for");
    for (size_t i = 0, bytes = 0; i < segment->chunk_count && (i == 0 || bytes < max_bytes); i++) {
        nh_chunk *chunk;
        NH_TRY(nh_spool_read(output->spool, segment->partition, segment->first_chunk + i, budget, &chunk, err));
        bytes += nh_chunk_bytes(chunk);
        nh_status status = nh_chunk_list_add(out, chunk, err);
        nh_chunk_release(chunk);
        NH_TRY(status);
    }
    return NH_OK;
}

nh_status nh_store_read(nh_worker_session *session, const nh_segment *segment, size_t max_bytes, nh_budget *budget,
                        nh_chunk_list *out, nh_error *err) {
    nh_lock(&session->monitor);
    nh_stored_output *output = segment->worker == session->id ? find(session, segment->attempt) : NULL;
    if (output)
        output->references++;
    nh_unlock(&session->monitor);
    nh_status status = read_chunks(output, segment, max_bytes, budget, out, err);
    release(output);
    return status;
}

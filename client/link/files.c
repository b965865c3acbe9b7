/* files.c: see files.h. */
#include "link/files.h"
#include "link/files_server.h"
#include "link/output/commit.h"
#include "wire/codec.h"

struct nh_job_files {
    nh_arena arena;
    nh_staging *staging;
    size_t root_count;
    const nh_offer *offer;
    nh_slice proofs;
    nh_file_server *server;
    const nh_written_parts *parts;
};

static nh_status prepare(nh_job_files *files, const nh_job *job, bool share, nh_error *err) {
    NH_TRY(nh_staging_open(job, &files->staging, err));
    if (share)
        return NH_OK;
    return nh_offer_make(&files->arena, job, nh_staging_folders(files->staging), &files->offer, &files->proofs, err);
}

nh_status nh_job_files_open(const nh_job *job, bool share, nh_job_files **out, nh_error *err) {
    nh_job_files *files = nh_allocate(NULL, sizeof *files);
    NH_TRY(nh_check_allocated(files, err));
    *files = (nh_job_files){.root_count = job->root_count};
    if (prepare(files, job, share, err) != NH_OK) {
        nh_job_files_close(files);
        return NH_FAILED;
    }
    *out = files;
    return NH_OK;
}

void nh_job_files_pack(const nh_job_files *files, nh_packer *request) {
    nh_pack_staging(request, nh_staging_folders(files->staging), files->root_count);
    nh_pack_optional_bytes(request, files->proofs);
}

nh_status nh_job_files_serve(nh_job_files *files, nh_client *coordinator, uint64_t id, nh_error *err) {
    return files->offer ? nh_file_server_start(coordinator, id, files->offer, &files->server, err) : NH_OK;
}

static void stop_serving(nh_job_files *files) {
    nh_file_server_stop(files->server);
    files->server = NULL;
}

nh_status nh_job_files_accept_parts(nh_job_files *files, nh_unpacker *news, nh_error *err) {
    size_t root_count;
    news->arena = &files->arena;
    const nh_written_parts *parts = nh_unpack_parts(news, &root_count);
    news->failed |= root_count != files->root_count;
    for (size_t root = 0; !news->failed && root < root_count; root++)
        for (size_t i = 0; i < parts[root].count; i++)
            news->failed |= !nh_is_staged_in(nh_staging_folders(files->staging)[root], parts[root].paths[i]);
    files->parts = parts;
    return nh_unpacker_check(news, err);
}

nh_status nh_job_files_commit(nh_job_files *files, nh_error *err) {
    stop_serving(files);
    return nh_staging_commit(files->staging, files->parts, err);
}

void nh_job_files_close(nh_job_files *files) {
    if (!files)
        return;
    stop_serving(files);
    nh_staging_close(files->staging);
    nh_arena_free(&files->arena);
    nh_free(files);
}

/* members.c: serves the workers that have joined: queues their commands, takes their reports, notices their loss. */
#include "base/system.h"
#include "coordinator/service/state.h"
#include "plan/codec.h"
#include <stdio.h>

static nh_member *find_member(nh_coordinator *self, nh_worker_id id) { return nh_map_get(&self->members_by_id, id); }

static void stir(nh_coordinator *self, nh_member *member) {
    if (!member->is_stirred)
        LIST_INSERT_HEAD(&self->stirred, member, stirred_link);
    member->is_stirred = true;
}

static void unlist(nh_coordinator *self, nh_member *member) {
    LIST_REMOVE(member, link);
    nh_map_remove(&self->members_by_id, member->id);
    if (member->is_stirred)
        LIST_REMOVE(member, stirred_link);
}

static nh_shipment *find_shipment(nh_member *member, nh_job_id job) {
    nh_shipment *shipment;
    LIST_FOREACH(shipment, &member->shipments, link) {
        if (shipment->job == job)
            break;
    }
    return shipment;
}

static void free_shipment(nh_shipment *shipment) {
    LIST_REMOVE(shipment, link);
    nh_free(shipment->plans);
    nh_free(shipment);
}

static void free_member(nh_member *member) {
    for (nh_shipment *shipment = LIST_FIRST(&member->shipments), *next; shipment; shipment = next) {
        next = LIST_NEXT(shipment, link);
        free_shipment(shipment);
    }
    nh_packer_free(&member->commands);
    nh_free(member);
}

void nh_members_free(nh_coordinator *self) {
    for (nh_member *member = LIST_FIRST(&self->members), *next; member; member = next) {
        next = LIST_NEXT(member, link);
        free_member(member);
    }
}

static void log_member(const nh_coordinator *self, const nh_member *member, const char *news) {
    if (self->options.verbose)
        fprintf(stderr, "nh-coordinator: worker %08x %s\n", (unsigned)member->id, news);
}

static void lose(nh_coordinator *self, nh_member *member, const char *how) {
    log_member(self, member, how);
    nh_record_loss(self, member->id, how);
    unlist(self, member);
    self->member_count--;
    nh_server_disconnect(self->server, member->connection);
    if (member->poll)
        nh_request_reply(member->poll, NULL);
    nh_address address = nh_address_of_worker(&self->options.address, member->id);
    nh_address_unlink(&address);
    nh_hosted_job *job;
    LIST_FOREACH(job, &self->jobs, link) {
        if (job->delivering == member->id)
            job->delivering = 0;
    }
    nh_scheduler_lose_worker(self->scheduler, member->id);
    free_member(member);
}

void nh_members_age(nh_coordinator *self, int64_t elapsed_ms) {
    if (nh_address_is_in_process(&self->options.address))
        return; /* A worker in this process cannot freeze alone. */
    for (nh_member *member = LIST_FIRST(&self->members), *next; member; member = next) {
        next = LIST_NEXT(member, link);
        member->silent_ms += elapsed_ms;
        stir(self, member);
        if (member->silent_ms > self->options.patience_ms)
            lose(self, member, "fell silent");
    }
}

/* That of a worker in this process has no digests. */
static bool can_redo_output(const nh_coordinator *self) { return !nh_address_is_in_process(&self->options.address); }

/* Another worker would meet the same failure, so the job that caused it, or else each of its jobs, fails rather than
 * move on. */
static void drop_failed(nh_coordinator *self, nh_member *member) {
    nh_job_id culprit = can_redo_output(self) ? member->culprit : 0;
    nh_hosted_job *job;
    LIST_FOREACH(job, &self->jobs, link) {
        if (culprit ? job->id == culprit : find_shipment(member, job->id) != NULL)
            nh_scheduler_cancel_job(self->scheduler, job->id, &member->error);
    }
    lose(self, member, member->error.message);
}

void nh_members_disconnect(nh_coordinator *self, nh_connection_id connection) {
    for (nh_member *member = LIST_FIRST(&self->members), *next; member; member = next) {
        next = LIST_NEXT(member, link);
        if (member->connection != connection)
            continue;
        bool has_had_commands = member->polled_at_ms > 0;
        if (can_redo_output(self) || !has_had_commands) {
            lose(self, member, "left");
        } else {
            nh_error_set(&member->error, "WORKER_LOST", "the worker in this process has stopped");
            drop_failed(self, member);
        }
    }
}

bool nh_members_drop_failed(nh_coordinator *self) {
    nh_member *member;
    LIST_FOREACH(member, &self->stirred, stirred_link) {
        if (member->failed || nh_packer_check(&member->commands, &member->error) != NH_OK) {
            drop_failed(self, member);
            return true;
        }
    }
    return false;
}

static void answer_poll(nh_member *member) {
    nh_request_reply(member->poll, &member->commands);
    member->commands = (nh_packer){0};
    member->poll = NULL;
}

/* An old poll is answered with nothing, which shows the worker that its connection still carries messages. Encoding
 * a job's rows for one worker after another could leave heartbeats unanswered for too long, so it pauses for them. */
void nh_members_send_commands(nh_coordinator *self) {
    enum { LONG_WORK_MS = 200, PAUSE_MS = 20 };
    int64_t began_ms = nh_now_ms();
    for (nh_member *member; began_ms >= self->next_commands_ms && (member = LIST_FIRST(&self->stirred));) {
        LIST_REMOVE(member, stirred_link);
        member->is_stirred = false;
        bool is_old = began_ms - member->polled_at_ms >= self->options.patience_ms / 2;
        if (!member->poll || (member->commands.bytes.size == 0 && !is_old))
            continue;
        answer_poll(member);
        if (nh_now_ms() - began_ms > LONG_WORK_MS)
            self->next_commands_ms = nh_now_ms() + PAUSE_MS;
    }
}

static nh_packer *add_command(nh_coordinator *self, nh_member *member, nh_command_code command, uint64_t subject) {
    stir(self, member);
    nh_pack_uint(&member->commands, command);
    nh_pack_uint(&member->commands, subject);
    return &member->commands;
}

static nh_status ship_job(nh_coordinator *self, nh_member *member, nh_job_id job, nh_shipment **out, nh_error *err) {
    if ((*out = find_shipment(member, job)))
        return NH_OK;
    NH_TRY(nh_check_allocated(*out = nh_allocate_zeroed(NULL, sizeof **out), err));
    (*out)->job = job;
    LIST_INSERT_HEAD(&member->shipments, *out, link);
    const nh_job *opened = &nh_jobs_find(self, job)->job;
    nh_packer *command = add_command(self, member, NH_COMMAND_OPEN_JOB, job);
    nh_pack_optional_bytes(command, nh_jobs_find(self, job)->proofs);
    nh_pack_optional_bytes(command, opened->library);
    nh_pack_logins(command, opened->logins);
    return NH_OK;
}

/* Plans never change and last as long as their job, so an address identifies one. */
static nh_status ship_plan(nh_coordinator *self, nh_member *member, nh_shipment *shipment, const nh_plan *plan,
                           size_t *number, nh_error *err) {
    for (*number = shipment->plan_count; (*number)-- > 0;) {
        if (shipment->plans[*number] == plan)
            return NH_OK;
    }
    NH_GROW(NULL, shipment->plans, shipment->plan_capacity, shipment->plan_count + 1, err);
    *number = shipment->plan_count++;
    shipment->plans[*number] = plan;
    return nh_pack_plans(add_command(self, member, NH_COMMAND_ADD_PLAN, shipment->job), &plan, 1, err);
}

static nh_status ship_task(nh_coordinator *self, nh_member *member, const nh_task_spec *spec, nh_error *err) {
    nh_shipment *shipment;
    size_t plan_number;
    NH_TRY(ship_job(self, member, spec->job, &shipment, err));
    NH_TRY(ship_plan(self, member, shipment, spec->plan, &plan_number, err));
    nh_pack_task(add_command(self, member, NH_COMMAND_START_TASK, plan_number), spec);
    return NH_OK;
}

void nh_start_task(nh_commands *commands, nh_worker_id worker, const nh_task_spec *spec) {
    nh_coordinator *self = (nh_coordinator *)commands;
    nh_member *member = find_member(self, worker);
    nh_record_start(self, worker, spec);
    stir(self, member);
    if (member->failed || ship_task(self, member, spec, &member->error) == NH_OK)
        return;
    member->failed = true;
    member->culprit = spec->job;
}

void nh_drop_attempt(nh_commands *commands, nh_worker_id worker, nh_attempt_id attempt) {
    nh_coordinator *self = (nh_coordinator *)commands;
    nh_member *member = find_member(self, worker);
    nh_record_drop(self, attempt);
    if (member)
        add_command(self, member, NH_COMMAND_DROP_ATTEMPT, attempt);
}

void nh_members_ask_delivery(nh_coordinator *self, nh_job_id job, const nh_segment *segment) {
    nh_pack_segment(add_command(self, find_member(self, segment->worker), NH_COMMAND_DELIVER, job), segment);
}

void nh_members_close_job(nh_coordinator *self, nh_job_id job) {
    nh_member *member;
    LIST_FOREACH(member, &self->members, link) {
        nh_shipment *shipment = find_shipment(member, job);
        if (shipment) {
            add_command(self, member, NH_COMMAND_CLOSE_JOB, job);
            free_shipment(shipment);
        }
    }
}

nh_status nh_on_join(nh_coordinator *self, const nh_event *event, nh_error *err) {
    size_t slots = nh_unpack_below(&event->message->fields, NH_MAX_SLOTS + 1);
    size_t memory = nh_unpack_uint(&event->message->fields);
    nh_worker_origin origin = nh_unpack_worker_origin(&event->message->fields);
    event->message->fields.failed |= slots == 0;
    NH_TRY(nh_message_finish(event->message, err));
    nh_member *member = nh_allocate(NULL, sizeof *member);
    NH_TRY(nh_check_allocated(member, err));
    *member = (nh_member){.id = ++self->last_worker, .connection = event->connection};
    LIST_INSERT_HEAD(&self->members, member, link);
    nh_record_join(self, member->id, slots, origin);
    if (nh_map_put(&self->maps, &self->members_by_id, member->id, member, err) != NH_OK ||
        nh_scheduler_add_worker(self->scheduler, member->id, slots, memory, err) != NH_OK) {
        nh_record_loss(self, member->id, err->message);
        unlist(self, member);
        free_member(member);
        return NH_FAILED;
    }
    self->member_count++;
    log_member(self, member, "joined");
    nh_packer reply = {0};
    nh_pack_uint(&reply, member->id);
    nh_pack_int(&reply, self->options.patience_ms);
    nh_request_reply(event->request, &reply);
    return NH_OK;
}

nh_status nh_members_identify(nh_coordinator *self, const nh_event *event, nh_member **out, nh_error *err) {
    *out = find_member(self, nh_unpack_uint(&event->message->fields));
    if (!*out)
        return nh_fail(err, "CONNECTION_FAILED", "the coordinator does not know this worker");
    (*out)->silent_ms = 0;
    stir(self, *out);
    return NH_OK;
}

nh_status nh_on_poll(nh_coordinator *self, const nh_event *event, nh_error *err) {
    nh_member *member;
    NH_TRY(nh_members_identify(self, event, &member, err));
    NH_TRY(nh_message_finish(event->message, err));
    if (member->poll)
        return nh_fail(err, "INVALID_REQUEST", "the worker is already waiting for commands");
    member->poll = event->request;
    member->polled_at_ms = nh_now_ms();
    return NH_OK;
}

nh_status nh_on_heartbeat(nh_coordinator *self, const nh_event *event, nh_error *err) {
    nh_member *member;
    NH_TRY(nh_members_identify(self, event, &member, err));
    nh_unpacker *fields = &event->message->fields;
    while (fields->rest.size > 0) {
        nh_attempt_id attempt = nh_unpack_uint(fields);
        uint64_t input_bytes = nh_unpack_uint(fields);
        NH_TRY(nh_unpacker_check(fields, err));
        nh_scheduler_note_progress(self->scheduler, attempt, input_bytes);
    }
    return nh_request_answer_heartbeat(event->request, member->connection, err);
}

static nh_status take_report(nh_coordinator *self, const nh_event *event, const nh_member *member, nh_error *err) {
    nh_task_report report;
    nh_unpack_report(&event->message->fields, &report);
    NH_TRY(nh_message_finish(event->message, err));
    nh_record_report(self, &report);
    nh_jobs_settle_one(self, nh_scheduler_report(self->scheduler, member->id, &report));
    return NH_OK;
}

/* The worker reads this reply only after that to its poll, so a failure here must end its membership. */
nh_status nh_on_report(nh_coordinator *self, const nh_event *event, nh_error *err) {
    nh_member *member;
    NH_TRY(nh_members_identify(self, event, &member, err));
    member->failed |= take_report(self, event, member, &member->error) != NH_OK;
    if (member->failed || nh_packer_check(&member->commands, &member->error) != NH_OK) {
        *err = member->error;
        return NH_FAILED;
    }
    if (member->poll)
        answer_poll(member);
    member->poll = event->request;
    member->polled_at_ms = nh_now_ms();
    return NH_OK;
}

nh_status nh_on_leave(nh_coordinator *self, const nh_event *event, nh_error *err) {
    nh_member *member;
    NH_TRY(nh_members_identify(self, event, &member, err));
    member->culprit = nh_unpack_uint(&event->message->fields);
    nh_unpack_error(&event->message->fields, &member->error);
    NH_TRY(nh_message_finish(event->message, err));
    member->failed = true;
    nh_request_reply(event->request, NULL);
    return NH_OK;
}

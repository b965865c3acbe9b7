/* pipelines.c: see pipelines.h. */
#include "pipelines.h"
#include "rows.h"
#include "shape.h"
#include "staging.h"

#include "base/system.h"

/* What computing one column of a relation entails. */
typedef struct {
    nh_arena *arena;
    nh_map read; /* The ids of the columns that are read on every row. */
    bool may_fail;
    nh_error *err;
} trace;

static nh_status trace_expr(trace *self, const nh_expr *expr) {
    self->may_fail |= (expr->flags & NH_MAY_FAIL) != 0;
    if (expr->kind == NH_EXPR_COLUMN)
        return nh_map_put(self->arena, &self->read, expr->column.id, expr, self->err);
    if (expr->kind != NH_EXPR_CALL)
        return NH_OK;
    size_t always = expr->binding.function->form == NH_EAGER ? expr->arg_count : 1;
    for (size_t i = 0; i < always; i++)
        NH_TRY(trace_expr(self, expr->args[i]));
    return NH_OK;
}

static nh_status trace_outputs(trace *self, const nh_output *outputs, size_t count, bool are_all_computed) {
    for (size_t i = 0; i < count; i++)
        if (are_all_computed || nh_map_get(&self->read, outputs[i].id))
            NH_TRY(trace_expr(self, outputs[i].expr));
    return NH_OK;
}

static nh_status trace_node(trace *self, const nh_plan *node) {
    switch (node->kind) {
    case NH_PLAN_PROJECT: return trace_outputs(self, node->project.outputs, node->project.count, false);
    case NH_PLAN_GENERATE: return trace_expr(self, node->generate.collection);
    case NH_PLAN_AGGREGATE:
        NH_TRY(trace_outputs(self, node->aggregate.keys, node->aggregate.key_count, true));
        return trace_outputs(self, node->aggregate.aggregates, node->aggregate.aggregate_count, false);
    default: return NH_OK;
    }
}

static nh_status add_traced(nh_py_turn *turn, const nh_plan *plan, const nh_plan *input, const nh_column *column) {
    trace self = {.arena = turn->scratch, .err = turn->err};
    NH_TRY(nh_map_put(self.arena, &self.read, column->id, column, self.err));
    for (const nh_plan *node = plan; node && node != input; node = node->input)
        NH_TRY(trace_node(&self, node));
    PyObject *positions, *traced;
    NH_TRY(nh_py_hold(self.arena, positions = PyList_New(0), self.err));
    for (size_t i = 0; i < input->columns.count; i++) {
        PyObject *position;
        if (!nh_map_get(&self.read, input->columns.items[i].id))
            continue;
        NH_TRY(nh_py_hold(self.arena, position = PyLong_FromSize_t(i), self.err));
        NH_TRY(nh_py_check(PyList_Append(positions, position) == 0, self.err));
    }
    traced = Py_BuildValue("NOO", nh_py_describe(column->type), self.may_fail ? Py_True : Py_False, positions);
    NH_TRY(nh_py_hold(self.arena, traced, self.err));
    return nh_py_check(PyList_Append(turn->result, traced) == 0, self.err);
}

static nh_status read_only_relation(nh_py_turn *turn, const nh_relation **out) {
    PyObject *capsule;
    NH_TRY(nh_py_check(PyArg_ParseTuple(turn->args, "O", &capsule), turn->err));
    return nh_py_unwrap_relation(&turn->drafter, capsule, out);
}

nh_status nh_py_trace_columns(nh_py_turn *turn) {
    const nh_relation *relation;
    const nh_plan *plan, *input;
    NH_TRY(read_only_relation(turn, &relation));
    NH_TRY_WITHOUT_GIL(nh_engine_plan(turn->engine, relation, &plan, turn->err));
    NH_TRY_WITHOUT_GIL(nh_engine_plan(turn->engine, relation->input ? relation->input : relation, &input, turn->err));
    NH_TRY(nh_py_give(turn, PyList_New(0)));
    for (size_t i = 0; i < plan->columns.count; i++)
        NH_TRY(add_traced(turn, plan, input, &plan->columns.items[i]));
    return NH_OK;
}

/* ((relation, path, compression), ...) */
static nh_status read_outputs(nh_py_turn *turn, nh_action **out) {
    PyObject *outputs, *capsule;
    NH_TRY(nh_py_check(PyArg_ParseTuple(turn->args, "O!", &PyTuple_Type, &outputs), turn->err));
    size_t count = (size_t)PyTuple_Size(outputs);
    if (count == 0)
        return nh_fail(turn->err, "CANNOT_BE_EMPTY", "there is no output");
    NH_NEW(turn->scratch, *out, count, turn->err);
    for (size_t i = 0; i < count; i++) {
        nh_action *action = *out + i;
        PyObject *output = PyTuple_GetItem(outputs, (Py_ssize_t)i);
        nh_option *compression;
        NH_NEW(turn->scratch, compression, 1, turn->err);
        compression->name = "compression";
        action->output.options = (nh_options){compression, 1};
        NH_TRY(
            nh_py_check(PyArg_Parse(output, "(Oss)", &capsule, &action->output.path, &compression->value), turn->err));
        NH_TRY(nh_py_unwrap_relation(&turn->drafter, capsule, &action->relation));
        NH_TRY(nh_format_find("text", &action->output.format, turn->err));
        action->also = i + 1 < count ? action + 1 : NULL;
    }
    return NH_OK;
}

nh_status nh_py_write_outputs(nh_py_turn *turn) {
    nh_action *action;
    NH_TRY(read_outputs(turn, &action));
    NH_TRY_WITHOUT_GIL(nh_engine_write(turn->engine, action, turn->err));
    return NH_OK;
}

static nh_status explain_into(nh_py_turn *turn, nh_bytes *text) {
    nh_action *action;
    NH_TRY(read_outputs(turn, &action));
    NH_TRY_WITHOUT_GIL(nh_engine_explain(turn->engine, action, text, turn->err));
    return nh_py_give(turn, PyUnicode_DecodeUTF8(text->data, (Py_ssize_t)text->size, "replace"));
}

nh_status nh_py_explain_outputs(nh_py_turn *turn) {
    nh_bytes text = {0};
    nh_status status = explain_into(turn, &text);
    nh_bytes_free(&text);
    return status;
}

nh_status nh_py_empty_cache(nh_py_turn *turn) {
    const nh_relation *cache;
    NH_TRY(read_only_relation(turn, &cache));
    nh_engine_empty_cache(turn->engine, cache);
    return NH_OK;
}

nh_status nh_py_substitute(nh_py_turn *turn) {
    PyObject *capsule;
    const nh_py_rows *rows = NULL;
    const nh_relation *cache;
    NH_TRY(nh_py_check(PyArg_ParseTuple(turn->args, "O|O!", &capsule, nh_py_rows_type, &rows), turn->err));
    NH_TRY(nh_py_unwrap_relation(&turn->drafter, capsule, &cache));
    if (!rows)
        return nh_engine_substitute(turn->engine, cache, NULL, turn->err);
    nh_chunks chunks = {rows->schema, rows->chunks.items, rows->chunks.count};
    return nh_engine_substitute(turn->engine, cache, &chunks, turn->err);
}

nh_status nh_py_last_passed(nh_py_turn *turn) {
    PyObject *capsule = NULL;
    const nh_relation *cache = NULL;
    NH_TRY(nh_py_check(PyArg_ParseTuple(turn->args, "|O", &capsule), turn->err));
    if (capsule)
        NH_TRY(nh_py_unwrap_relation(&turn->drafter, capsule, &cache));
    return nh_py_give(turn, PyLong_FromUnsignedLongLong(nh_engine_last_passed(turn->engine, cache)));
}

static nh_status give_memory(nh_py_turn *turn) {
    const char *setting;
    nh_config config = {0};
    NH_TRY(nh_py_text(turn->args, &setting, turn->err));
    if (*setting)
        NH_TRY(nh_config_set(&config, "memory", "memory", setting, turn->err));
    return nh_py_give(turn, PyLong_FromSize_t(config.memory ? config.memory : nh_system_memory() / 2));
}

PyObject *nh_py_call_without_engine(nh_status (*body)(nh_py_turn *turn), PyObject *argument) {
    nh_error err;
    nh_arena scratch = nh_arena_empty(NULL);
    nh_py_turn turn = {.args = argument, .scratch = &scratch, .err = &err};
    nh_status status = body(&turn);
    nh_arena_free(&scratch);
    if (status == NH_OK)
        return turn.result ? turn.result : Py_NewRef(Py_None);
    Py_XDECREF(turn.result);
    return nh_py_raise(&err);
}

static PyObject *parse_memory(PyObject *module NH_UNUSED, PyObject *setting) {
    return nh_py_call_without_engine(give_memory, setting);
}

static PyObject *progress_watcher; /* One for the process, as is the line that it draws. */

static PyObject *watch_progress(PyObject *module NH_UNUSED, PyObject *watcher) {
    PyObject *earlier = progress_watcher;
    progress_watcher = watcher == Py_None ? NULL : Py_NewRef(watcher);
    Py_XDECREF(earlier);
    Py_RETURN_NONE;
}

void nh_py_show_progress(const nh_progress *progress) {
    if (!progress || !progress_watcher || PyErr_Occurred())
        return;
    PyObject *watcher = Py_NewRef(progress_watcher);
    Py_XDECREF(PyObject_CallFunction(watcher, "d", progress->fraction));
    Py_DECREF(watcher);
}

PyMethodDef nh_py_pipeline_functions[] = {
    {"watch_progress", watch_progress, METH_O, NULL},
    {"stage_outputs", nh_py_stage_outputs, METH_VARARGS, NULL},
    {"parse_memory", parse_memory, METH_O, NULL},
    {0},
};

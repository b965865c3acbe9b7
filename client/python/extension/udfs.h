/* udfs.h: runs an action again in CPython when its compiled UDFs may be what failed it. */
#pragma once
#include "engine.h"

/* As nh_py_run_body. A body that fails must have changed nothing. */
NH_MUST_USE nh_status nh_py_run_action(nh_status (*body)(nh_py_turn *turn), nh_py_turn *turn);
/* Whether compiled code that the turn has bound so far could raise. */
NH_MUST_USE nh_status nh_py_udfs_may_fail(nh_py_turn *turn, bool *out);
/* Engine.register_udf. */
NH_MUST_USE nh_status nh_py_register_udf(nh_py_turn *turn);

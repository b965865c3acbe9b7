/* membership.h: what the evaluator needs to know of IN and its kin. */
#pragma once
#include "functions/function.h"

/* Whether the arguments after the first were put in a hash set when the call was bound, so no kernel reads them. */
bool nh_has_hashed_items(const nh_binding *binding);

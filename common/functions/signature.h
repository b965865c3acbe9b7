/* signature.h: applies the signature of a catalog entry. kernel.h describes its words. */
#pragma once
#include "functions/function.h"

/* Checks the number of arguments, sets the types wanted for them, and sets the result if the signature gives it. */
NH_MUST_USE nh_status nh_apply_signature(nh_binding *binding, nh_error *err);

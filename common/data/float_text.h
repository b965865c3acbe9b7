/* float_text.h: the C face of fast_float and std::to_chars. Use parse.h and print.h instead. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whether the whole text is a number. One that is out of range gives zero or an infinity. */
bool nh_double_from_chars(const char *text, size_t length, double *out);
bool nh_float_from_chars(const char *text, size_t length, float *out);

/* The fewest digits that read back as the finite value, like 1.25e+02. They return the length. */
enum { NH_FLOAT_TEXT_BYTES = 32 };
size_t nh_double_to_chars(double value, char *out);
size_t nh_float_to_chars(float value, char *out);
/* A finite value as printf's 'e' or 'f' writes it, in any locale; a negative precision means the fewest digits. `out`
 * has room for NH_DOUBLE_TEXT_BYTES and the precision. */
enum { NH_DOUBLE_TEXT_BYTES = 330 };
size_t nh_double_to_digits(double value, char style, int precision, char *out);

#ifdef __cplusplus
}
#endif

/* float_text.cc: the only C++ in the project, because C has no fast, correctly rounded conversions. */
#include "data/float_text.h"
#include <charconv>
#include <cmath>
#include <fast_float/fast_float.h>
#include <limits>

namespace {

template <typename Number> bool read_number(const char *text, size_t length, Number *out) {
    fast_float::from_chars_result result = fast_float::from_chars(text, text + length, *out);
    return result.ec != std::errc::invalid_argument && result.ptr == text + length;
}

template <typename Number> size_t write_number(Number value, char *out) {
    char *limit = out + NH_FLOAT_TEXT_BYTES;
    char *end = std::to_chars(out, limit, value, std::chars_format::scientific).ptr;
    /* Java shows at least two digits, and picks the nearest two. Only in a subnormal can the second be other than 0. */
    if (std::fabs(value) < std::numeric_limits<Number>::min() && out[std::signbit(value) + 1] == 'e' && value != 0)
        end = std::to_chars(out, limit, value, std::chars_format::scientific, 1).ptr;
    return static_cast<size_t>(end - out);
}

} // namespace

bool nh_double_from_chars(const char *text, size_t length, double *out) { return read_number(text, length, out); }
bool nh_float_from_chars(const char *text, size_t length, float *out) { return read_number(text, length, out); }
size_t nh_double_to_chars(double value, char *out) { return write_number(value, out); }
size_t nh_float_to_chars(float value, char *out) { return write_number(value, out); }

size_t nh_double_to_digits(double value, char style, int precision, char *out) {
    std::chars_format format = style == 'e' ? std::chars_format::scientific : std::chars_format::fixed;
    char *end = precision < 0
                    ? std::to_chars(out, out + NH_DOUBLE_TEXT_BYTES, value, format).ptr
                    : std::to_chars(out, out + NH_DOUBLE_TEXT_BYTES + precision, value, format, precision).ptr;
    return static_cast<size_t>(end - out);
}

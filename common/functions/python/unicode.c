/* unicode.c: the properties that utf8proc lacks, as sorted ranges of code points. */
#include "functions/python/unicode.h"
#include "functions/python/guards.h"

typedef struct {
    int32_t first, last;
} range;

static bool is_within(const range *ranges, size_t count, int32_t character) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (ranges[middle].last < character)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && ranges[low].first <= character;
}
#define IS_WITHIN(ranges, character) is_within(ranges, NH_COUNT_OF(ranges), character)

static bool is_pictograph(int32_t character) { return character >= 0x1f300 && character <= 0x1faff; }

bool nh_py_is_settled(int32_t character) {
    /* What versions 15 to 17 added or changed, and the areas of rare scripts that every version adds to. */
    static const range changed[] = {{0x19b, 0x19b},     {0x264, 0x264},     {0x295, 0x295},     {0x88f, 0x88f},
                                    {0x897, 0x897},     {0xc5c, 0xc5c},     {0xcdc, 0xcdc},     {0xcf3, 0xcf3},
                                    {0xece, 0xece},     {0x10fc, 0x10fc},   {0x1acf, 0x1aff},   {0x1b4e, 0x1b4f},
                                    {0x1b7f, 0x1b7f},   {0x1c89, 0x1c8f},   {0x20c1, 0x20cf},   {0x2427, 0x243f},
                                    {0x2b96, 0x2b96},   {0x2ffc, 0x2fff},   {0x31e4, 0x31ef},   {0xa7cb, 0xa7f4},
                                    {0xab69, 0xab69},   {0xfbc3, 0xfbd2},   {0xfd90, 0xfd91},   {0xfdc8, 0xfdce},
                                    {0x10000, 0x1d3ff}, {0x1d800, 0x1e8ff}, {0x1fb00, 0x1ffff}, {0x2b739, 0x2b73f},
                                    {0x2cea2, 0x2ceaf}, {0x2ebe1, 0x2f7ff}, {0x3134b, 0xdffff}};
    return character < changed[0].first || is_pictograph(character) ||
           (!IS_WITHIN(changed, character) && utf8proc_category(character) != UTF8PROC_CATEGORY_CN);
}

bool nh_py_is_known(int32_t character) {
    static const range newer_pictographs[] = {
        {0x1f6d8, 0x1f6dc}, {0x1f774, 0x1f77f}, {0x1f7d9, 0x1f7df}, {0x1f8b2, 0x1f8ff}, {0x1fa54, 0x1fa5f},
        {0x1fa75, 0x1fa77}, {0x1fa87, 0x1fa8f}, {0x1faad, 0x1faaf}, {0x1fabb, 0x1fabf}, {0x1fac6, 0x1facf},
        {0x1fada, 0x1fadf}, {0x1fae8, 0x1faef}, {0x1faf7, 0x1faff}};
    return nh_py_is_settled(character) && !IS_WITHIN(newer_pictographs, character) &&
           utf8proc_category(character) != UTF8PROC_CATEGORY_CN;
}

nh_status nh_py_require_settled(const nh_call *call, nh_slice text, nh_error *err) {
    for (size_t offset = 0; offset < text.size; offset = nh_next_character(text, offset))
        if (!nh_py_is_settled(nh_code_point(text, offset)))
            return nh_py_leave(call, err);
    return NH_OK;
}

bool nh_py_is_lower(int32_t character) {
    static const range others[] = {{0xaa, 0xaa},     {0xba, 0xba},     {0x2b0, 0x2b8},   {0x2c0, 0x2c1},
                                   {0x2e0, 0x2e4},   {0x345, 0x345},   {0x37a, 0x37a},   {0x1d2c, 0x1d6a},
                                   {0x1d78, 0x1d78}, {0x1d9b, 0x1dbf}, {0x2071, 0x2071}, {0x207f, 0x207f},
                                   {0x2090, 0x209c}, {0x2170, 0x217f}, {0x24d0, 0x24e9}, {0x2c7c, 0x2c7d},
                                   {0xa69c, 0xa69d}, {0xa770, 0xa770}, {0xa7f8, 0xa7f9}, {0xab5c, 0xab5f}};
    if (character < 0x80)
        return character >= 'a' && character <= 'z';
    return utf8proc_category(character) == UTF8PROC_CATEGORY_LL || IS_WITHIN(others, character);
}

bool nh_py_is_upper(int32_t character) {
    static const range others[] = {
        {0x2160, 0x216f}, {0x24b6, 0x24cf}, {0x1f130, 0x1f149}, {0x1f150, 0x1f169}, {0x1f170, 0x1f189}};
    if (character < 0x80)
        return character >= 'A' && character <= 'Z';
    return utf8proc_category(character) == UTF8PROC_CATEGORY_LU || IS_WITHIN(others, character);
}

bool nh_py_is_digit(int32_t character) {
    static const range others[] = {
        {0xb2, 0xb3},     {0xb9, 0xb9},     {0x1369, 0x1371}, {0x19da, 0x19da}, {0x2070, 0x2070},  {0x2074, 0x2079},
        {0x2080, 0x2089}, {0x2460, 0x2468}, {0x2474, 0x247c}, {0x2488, 0x2490}, {0x24ea, 0x24ea},  {0x24f5, 0x24fd},
        {0x24ff, 0x24ff}, {0x2776, 0x277e}, {0x2780, 0x2788}, {0x278a, 0x2792}, {0x1f100, 0x1f10a}};
    if (character < 0x80)
        return character >= '0' && character <= '9';
    return utf8proc_category(character) == UTF8PROC_CATEGORY_ND || IS_WITHIN(others, character);
}

/* Unicode promises that decimal digits come in runs from zero to nine. */
int nh_py_decimal_value(int32_t character) {
    int32_t first = character + 1;
    while (utf8proc_category(first - 1) == UTF8PROC_CATEGORY_ND)
        first--;
    return first > character ? -1 : (character - first) % 10;
}

bool nh_py_is_printable(int32_t character) {
    return character < 0x80 ? character >= ' ' && character < 0x7f
                            : utf8proc_category(character) < UTF8PROC_CATEGORY_ZS;
}

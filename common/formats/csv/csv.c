/* csv.c: the format's entry, and the types that it can hold. */
#include "formats/csv/csv.h"
#include "formats/csv/infer.h"

nh_status nh_csv_check_schema(const nh_type *schema, nh_error *err) {
    if (schema->field_count > NH_MAX_FIELDS)
        return nh_fail(err, "LIMIT_EXCEEDED", "CSV cannot hold more than %d columns", NH_MAX_FIELDS);
    for (size_t i = 0; i < schema->field_count; i++) {
        const nh_field *field = &schema->fields[i];
        if (nh_type_is_nested(field->type) || field->type->kind == NH_BINARY || field->type->kind == NH_OBJECT)
            return nh_fail(err, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", "CSV cannot hold the column \"%s\" of type %s",
                           field->name, nh_type_label(field->type).text);
    }
    return NH_OK;
}

const nh_format nh_format_csv = {.name = "csv",
                                 .extension = ".csv",
                                 .guesses_start = true,
                                 .is_text = true,
                                 .inspect = nh_csv_inspect,
                                 .survey_schema = nh_csv_survey_schema,
                                 .settle = nh_csv_settle,
                                 .open_reader = nh_csv_open_reader,
                                 .check_write = nh_csv_check_write,
                                 .open_writer = nh_csv_open_writer};

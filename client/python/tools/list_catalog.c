/* list_catalog.c: prints a line for each function of the catalog, with tabs between its fields. */
#include "sqlgen/spelling.h"
#include <stdio.h>

int main(void) {
    size_t count;
    const nh_function_family *const *families = nh_function_families(&count);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < families[i]->count; j++) {
            const nh_function *function = &families[i]->functions[j];
            printf("%s\t%s\t%s\t%s\t%s\t%s\n", families[i]->title, function->name,
                   function->aliases ? function->aliases : "", function->signature,
                   function->summary ? function->summary : "",
                   nh_spellings_have(&nh_postgres_spellings, function->name) ? "PostgreSQL" : "");
        }
    return fflush(stdout) != 0;
}

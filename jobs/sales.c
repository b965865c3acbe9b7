/* Revenue by region from a CSV file, shown or written as CSV:  nhctl submit jobs/sales.c jobs/data/sales.csv [OUT] */
#include <nohassle.h>
#include <stdio.h>

int main(int argc, char **argv) {
    if (argc != 2 && argc != 3) {
        fputs("usage: sales IN [OUT]\n", stderr);
        return 2;
    }
    nh_session *session = nh_open();
    nh_frame *sales = nh_where(nh_read_csv(session, argv[1]), "quantity > 0");
    sales = nh_with_column(sales, "amount", "quantity * price");
    nh_frame *totals = nh_aggregate(nh_group_by(sales, "region"), "count(*) AS orders, sum(amount) AS revenue");
    totals = nh_order_by(totals, "revenue DESC, region");
    if (argc == 3)
        nh_write_csv(totals, argv[2]);
    else
        nh_show(totals, 20);
    return nh_close(session);
}

/* How busy the CPUs were in the window: a bar for each where there is room, else one character for each. */
#include <math.h>

#include "ui/parts.h"

enum {
	SUMMARY_WIDTH = 34,
	NARROWEST_BAR = 20,
	WIDEST_BAR = 60,
	LINES_PER_METER_LINE = 10
};

/* Of `count` of the CPUs that have meters, from the `first` on. */
static struct cpu_time time_of(const struct ui *ui, size_t first, size_t count)
{
	const id_vector *const cpus = &ui->snapshot->cpus;
	const cpu_load_vector *const load = &ui->snapshot->load;
	struct cpu_time sum = { 0 };

	for (size_t i = first; i < MIN(first + count, cpus->count); i++) {
		const size_t cpu = (size_t)cpus->items[i];

		if (cpu < load->count)
			sum = (struct cpu_time){ sum.user + load->items[cpu].user, sum.kernel + load->items[cpu].kernel,
				                 sum.total + load->items[cpu].total };
	}
	return sum;
}

static double busy_percent(struct cpu_time time)
{
	return percent_of(time.user + time.kernel, time.total);
}

static void draw_summary(const struct ui *ui, struct pen *pen)
{
	const struct cpu_time time = time_of(ui, 0, ui->snapshot->cpus.count);

	pen_put(pen, STYLE_FAINT, " CPU ");
	pen_printf(pen, STYLE_STRONG, "%3.0f%%", busy_percent(time));
	pen_put(pen, STYLE_FAINT, "  user ");
	pen_printf(pen, STYLE_USER, "%.0f%%", percent_of(time.user, time.total));
	pen_put(pen, STYLE_FAINT, "  kernel ");
	pen_printf(pen, STYLE_KERNEL, "%.0f%%", percent_of(time.kernel, time.total));
	pen->x = SUMMARY_WIDTH;
}

static void draw_bar(const struct ui *ui, struct pen *pen, size_t index, int32_t width)
{
	const struct cpu_time time = time_of(ui, index, 1);
	const int32_t cells = width - 10;
	const int64_t user = lround(percent_of(time.user, time.total) * cells / 100),
		      busy = lround(busy_percent(time) * cells / 100);

	pen_printf(pen, STYLE_FAINT, "%3d ", ui->snapshot->cpus.items[index]);
	for (int32_t cell = 0; cell < cells; cell++) {
		if (cell < user)
			pen_put(pen, STYLE_USER, ui->glyphs->meter);
		else if (cell < busy)
			pen_put(pen, STYLE_KERNEL, ui->glyphs->meter_kernel);
		else
			pen_put(pen, STYLE_FAINT, ui->glyphs->meter_empty);
	}
	pen_printf(pen, STYLE_PLAIN, " %3.0f%% ", busy_percent(time));
}

/* With more CPUs than columns, a character stands for several. */
static void draw_heights(const struct ui *ui, struct pen *pen)
{
	const size_t count = ui->snapshot->cpus.count, room = (size_t)MAX(pen_room(pen) - 1, 1);
	const size_t group = MAX((count + room - 1) / room, 1);

	for (size_t first = 0; first < count; first += group) {
		const struct cpu_time time = time_of(ui, first, group);

		pen_put(pen, time.kernel > time.user ? STYLE_KERNEL : STYLE_USER,
		        glyphs_height(ui->glyphs, busy_percent(time) / 100));
	}
}

int32_t meters_draw(const struct ui *ui, int32_t y)
{
	const int32_t count = (int32_t)ui->snapshot->cpus.count;
	struct pen pen = pen_at(&ui->theme, y);

	draw_summary(ui, &pen);

	const int32_t room = pen_room(&pen), most = room / NARROWEST_BAR;
	const int32_t lines = most ? MAX((count + most - 1) / most, 1) : INT32_MAX;

	if (lines > MAX(screen_height() / LINES_PER_METER_LINE, 1)) {
		draw_heights(ui, &pen);
		return y + 1;
	}

	const int32_t across = MAX((count + lines - 1) / lines, 1), width = MIN(room / across, WIDEST_BAR);
	for (int32_t i = 0; i < count; i++) {
		pen.y = y + i / across;
		pen.x = SUMMARY_WIDTH + i % across * width;
		draw_bar(ui, &pen, (size_t)i, width);
	}
	return y + lines;
}

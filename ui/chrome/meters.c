#include "ui/chrome/meters.h"

#include <math.h>

enum {
	SUMMARY_WIDTH = 34,
	NARROWEST_BAR = 20,
	WIDEST_BAR = 60,
	LINES_PER_METER_LINE = 10
};

/* Sums the time of `count` of the sampled CPUs, from the one at index `first` on. */
static struct cpu_time sum_time(const struct canvas *canvas, size_t first, size_t count)
{
	const id_vector *const cpus = &canvas->snapshot->cpus;
	const cpu_load_vector *const load = &canvas->snapshot->load;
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

static void draw_summary(const struct canvas *canvas, struct pen *pen)
{
	const struct cpu_time time = sum_time(canvas, 0, canvas->snapshot->cpus.count);

	pen_put(pen, STYLE_FAINT, " CPU ");
	pen_printf(pen, STYLE_STRONG, "%3.0f%%", busy_percent(time));
	pen_put(pen, STYLE_FAINT, "  user ");
	pen_printf(pen, STYLE_USER, "%.0f%%", percent_of(time.user, time.total));
	pen_put(pen, STYLE_FAINT, "  kernel ");
	pen_printf(pen, STYLE_KERNEL, "%.0f%%", percent_of(time.kernel, time.total));
	pen->x = SUMMARY_WIDTH;
}

static void draw_bar(const struct canvas *canvas, struct pen *pen, size_t index, int32_t width)
{
	const struct cpu_time time = sum_time(canvas, index, 1);
	const int32_t cells = width - 10;
	const int64_t user = lround(percent_of(time.user, time.total) * cells / 100),
		      busy = lround(busy_percent(time) * cells / 100);

	pen_printf(pen, STYLE_FAINT, "%3d ", canvas->snapshot->cpus.items[index]);
	for (int32_t cell = 0; cell < cells; cell++) {
		if (cell < user)
			pen_put(pen, STYLE_USER, canvas->glyphs->meter);
		else if (cell < busy)
			pen_put(pen, STYLE_KERNEL, canvas->glyphs->meter_kernel);
		else
			pen_put(pen, STYLE_FAINT, canvas->glyphs->meter_empty);
	}
	pen_printf(pen, STYLE_PLAIN, " %3.0f%% ", busy_percent(time));
}

/* Draws one character for each CPU. With more CPUs than columns, a character stands for several. */
static void draw_compact(const struct canvas *canvas, struct pen *pen)
{
	const size_t count = canvas->snapshot->cpus.count, room = (size_t)MAX(pen_room(pen) - 1, 1);
	const size_t group = MAX((count + room - 1) / room, 1);

	for (size_t first = 0; first < count; first += group) {
		const struct cpu_time time = sum_time(canvas, first, group);

		pen_put(pen, time.kernel > time.user ? STYLE_KERNEL : STYLE_USER,
		        glyphs_height(canvas->glyphs, busy_percent(time) / 100));
	}
}

int32_t meters_draw(const struct canvas *canvas, int32_t y)
{
	const int32_t count = (int32_t)canvas->snapshot->cpus.count;
	struct pen pen = pen_at(&canvas->theme, y);

	draw_summary(canvas, &pen);

	const int32_t room = pen_room(&pen), max_per_line = room / NARROWEST_BAR;
	const int32_t lines = max_per_line ? MAX((count + max_per_line - 1) / max_per_line, 1) : INT32_MAX;

	if (lines > MAX(screen_height() / LINES_PER_METER_LINE, 1)) {
		draw_compact(canvas, &pen);
		return y + 1;
	}

	const int32_t per_line = MAX((count + lines - 1) / lines, 1), width = MIN(room / per_line, WIDEST_BAR);
	for (int32_t i = 0; i < count; i++) {
		pen.y = y + i / per_line;
		pen.x = SUMMARY_WIDTH + i % per_line * width;
		draw_bar(canvas, &pen, (size_t)i, width);
	}
	return y + lines;
}

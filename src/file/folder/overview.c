#include "src/file/folder/overview.h"

#include <math.h>

enum {
	MAX_POINTS = 1024,
	WINDOWS_IN_VIEW = 8,
	LEAST_INTERVALS_IN_VIEW = 64
};

static int compare_marks(const void *a, const void *b)
{
	return COMPARE(((const struct mark *)a)->from_ns, ((const struct mark *)b)->from_ns);
}

mark_vector overview_marks(const struct folder_index *index, struct span window)
{
	mark_vector marks = { 0 };

	folder_index_for_each_root(root, index)
		vector_for_each(mark, &folder_index_facts_of(index, root->listed)->history.marks)
			if (MIN(mark->from_ns, mark->to_ns) + MILLISECOND < window.to_ns &&
			    MAX(mark->from_ns, mark->to_ns) > window.from_ns + MILLISECOND)
				vector_push(&marks, *mark);
	vector_sort(&marks, compare_marks);
	return marks;
}

/* The view moves in pages, and its length in doublings, so that it stands still while the window moves within it. */
static struct span view_around(struct span window, struct span all, uint64_t interval_ns)
{
	uint64_t length_ns = interval_ns * LEAST_INTERVALS_IN_VIEW;

	while (length_ns / WINDOWS_IN_VIEW < (window.to_ns - window.from_ns) / 4 * 3 &&
	       length_ns < all.to_ns - all.from_ns)
		length_ns *= 2;

	const uint64_t page_ns = length_ns / 2, middle_ns = window.from_ns + (window.to_ns - window.from_ns) / 2;
	const uint64_t from_ns = minus_or_zero(middle_ns, page_ns / 2) / page_ns * page_ns;
	const uint64_t to_ns = MIN(MAX(from_ns, all.from_ns) + length_ns, all.to_ns);
	return (struct span){ MAX(minus_or_zero(to_ns, length_ns), all.from_ns), to_ns };
}

/* The highest rate of one host in one point. */
struct host_rate {
	uint64_t key[2];
	float rate;
};

struct points {
	struct snapshot *snapshot;
	struct span view;
	uint64_t first_ns, grain_ns; /* the points lie on a grid that starts at or before the view */
	struct map rates;
	float *highest; /* by point: the rate of its `busiest` */
};

static void add_peak(struct points *points, const struct peak *peak, uint64_t host)
{
	const uint64_t began_ns = points->snapshot->began_ns, margin_ns = (peak->span.to_ns - peak->span.from_ns) / 4;
	const uint64_t from_ns = MAX(peak->span.from_ns + MIN(margin_ns, points->grain_ns / 2), points->view.from_ns);
	const uint64_t to_ns = MIN(peak->span.to_ns - MIN(margin_ns, points->grain_ns / 2), points->view.to_ns);

	for (uint64_t i = (from_ns - points->first_ns) / points->grain_ns;
	     from_ns < to_ns && points->first_ns + i * points->grain_ns < to_ns; i++) {
		struct history_point *const point = &points->snapshot->history.items[i];
		struct host_rate *const own = map_insert(&points->rates, (const uint64_t[]){ host, i }, NULL);

		own->rate = MAX(own->rate, peak->rate);
		if (!point->is_measured || peak->rate > points->highest[i])
			point->busiest = (struct span){ minus_or_zero(peak->span.from_ns, began_ns),
				                        peak->span.to_ns - began_ns };
		points->highest[i] = MAX(points->highest[i], peak->rate);
		point->is_measured = true;
		point->has_losses |= peak->has_losses;
	}
}

static void add_points(const struct folder_index *index, struct points *points)
{
	struct snapshot *const snapshot = points->snapshot;

	for (uint64_t from_ns = points->first_ns; from_ns < points->view.to_ns; from_ns += points->grain_ns)
		vector_push(&snapshot->history,
		            (struct history_point){ .from_ns = MAX(from_ns, points->view.from_ns) - snapshot->began_ns,
		                                    .to_ns = MIN(from_ns + points->grain_ns, points->view.to_ns) -
		                                             snapshot->began_ns });
	folder_index_for_each_root(root, index) {
		const struct file_facts *const facts = folder_index_facts_of(index, root->listed);

		vector_for_each(peak, &facts->history.peaks)
			if (peak->event == snapshot->query.sort_event && peak->span.to_ns > points->view.from_ns &&
			    peak->span.from_ns < points->view.to_ns)
				add_peak(points, peak, facts->host);
	}
	map_for_each(const struct host_rate, own, &points->rates) {
		struct history_point *const point = &snapshot->history.items[own->key[1]];

		point->count +=
			(uint64_t)llround(fmin((double)own->rate * seconds_of(point->to_ns - point->from_ns), 1e18));
	}
}

void overview_add(const struct folder_index *index, struct snapshot *snapshot)
{
	const uint64_t began_ns = snapshot->began_ns, interval_ns = index->facts->info.interval_ns;
	const struct span window = { began_ns + snapshot->from_ns, began_ns + snapshot->to_ns };
	struct span all = { MAX(index->span.from_ns, began_ns), index->span.to_ns };
	AUTO_FREE float *highest = ecalloc(MAX_POINTS + 2, sizeof(*highest));

	span_include(&all, window);

	struct points points = { .snapshot = snapshot,
		                 .view = view_around(window, all, interval_ns),
		                 .highest = highest };
	points.grain_ns =
		MAX(howmany((points.view.to_ns - points.view.from_ns) / interval_ns + 1, MAX_POINTS), 1) * interval_ns;
	points.first_ns = points.view.from_ns / points.grain_ns * points.grain_ns;
	map_init(&points.rates, offsetof(struct host_rate, rate), sizeof(struct host_rate));
	add_points(index, &points);
	map_deinit(&points.rates);
	snapshot->step_ns = interval_ns;
	snapshot->recorded = (struct span){ all.from_ns - began_ns, all.to_ns - began_ns };
	snapshot->marks = overview_marks(index, points.view);
}

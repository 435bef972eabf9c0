#include "src/report/format/svg.h"

#include <math.h>

#include "src/base/hash.h"
#include "src/base/text.h"
#include "src/report/format/svg_script.h"
#include "src/report/layout/describe.h"
#include "src/report/layout/ellipsize.h"
#include "src/report/layout/units.h"

/* In pixels. svg_script.h repeats WIDTH, MARGIN and LETTER_WIDTH, so change them together. */
enum {
	WIDTH = 1200,
	MARGIN = 10,
	ROW_HEIGHT = 17,
	TOP = 62,
	BOTTOM = 30,
	LETTER_WIDTH = 7
};

static void put_text(FILE *out, const char *text)
{
	AUTO_FREE char *escaped = text_escape(text, ESCAPE_UNPRINTABLE);

	for (const char *next = escaped; *next; next++) {
		if (strchr("<>&\"'", *next))
			fprintf(out, "&#%d;", *next);
		else
			fputc(*next, out);
	}
}

static void put_colour(FILE *out, const struct snapshot *snapshot, const struct call_node *node)
{
	const struct callee *const callee = calls_callee(&snapshot->calls, node);
	const uint32_t shade = (uint32_t)(hash_string(0, callee->symbol) % 32);
	const bool waits = event_is_wait(&snapshot->events.items[snapshot->sort_index].event);
	const uint32_t hue = callee->code == CODE_KERNEL                                          ? 295
	                     : callee->code == CODE_GENERATED || callee->code == CODE_INTERPRETED ? 85
	                     : waits                                                              ? 195
	                                                                                          : 15;

	if (snapshot->calls.has_deltas && !node->delta.is_noise)
		fprintf(out, "hsl(%d,85%%,%.0f%%)", node->delta.change > 0 ? 5 : 215,
		        88 - 26 * delta_strength(&node->delta));
	else if (snapshot->calls.has_deltas || callee->code == CODE_MIXED || callee->code == CODE_OTHER)
		fputs("#ddd", out);
	else
		fprintf(out, "hsl(%u,%d%%,%u%%)", hue + shade, hue == 15 ? 95 : 60, 64 + shade % 4 * 3);
}

/* `offset` is the box's distance from the left edge, as a count of the sort event. */
static void put_box(FILE *out, const struct snapshot *snapshot, const struct call_node *node, uint64_t offset,
                    int32_t bottom_y)
{
	const struct calls *const calls = &snapshot->calls;
	const struct callee *const callee = calls_callee(calls, node);
	const double whole = (double)MAX(calls->nodes.items->total, 1), from = (double)offset / whole,
		     part = (double)node->total / whole;
	const double x = MARGIN + from * (WIDTH - 2 * MARGIN), width = part * (WIDTH - 2 * MARGIN);
	const int32_t y = bottom_y - (int32_t)node->depth * ROW_HEIGHT, letters = (int32_t)(width - 4) / LETTER_WIDTH;
	AUTO_FREE char *escaped = text_escape(callee->symbol, ESCAPE_UNPRINTABLE);
	AUTO_FREE char *fitted = letters > 2 ? ellipsize_function(escaped, callee->code, letters, "..") : estrdup("");

	fprintf(out, "<g data-from=\"%.9f\" data-part=\"%.9f\" data-name=\"", from, part);
	put_text(out, callee->symbol);
	fputs("\"><title>", out);
	put_text(out, callee->symbol);
	fprintf(out, "%s%s", callee->is_inlined ? " [inlined]" : "", *callee->dso ? " in " : "");
	put_text(out, callee->dso);
	fprintf(out, ": %.2f%%, self %.2f%%", percent_of(node->total, calls->whole),
	        percent_of(node->self, calls->whole));
	if (calls->has_deltas)
		fprintf(out, "; cost %s%s", units_cost_before_and_after(snapshot, &node->delta).text,
		        node->delta.is_noise ? " (noise)" : "");
	fprintf(out, "</title><rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" fill=\"", x, y, width,
	        ROW_HEIGHT - 1);
	put_colour(out, snapshot, node);
	fprintf(out, "\"/><text x=\"%.2f\" y=\"%d\">", x + 3, y + ROW_HEIGHT - 5);
	put_text(out, fitted);
	fputs("</text></g>\n", out);
}

static void put_heading(FILE *out, const struct snapshot *snapshot)
{
	const struct event_summary *const sorting = &snapshot->events.items[snapshot->sort_index];
	AUTO_FREE char *stacks = snapshot->has_stacks ? describe_stack_ends(snapshot) : estrdup("not taken (-g)");
	AUTO_FREE char *cost = snapshot->calls.has_deltas
	                               ? easprintf("; cost %s: red rose and blue fell",
	                                           units_cost_before_and_after(snapshot, &snapshot->baseline.cost).text)
	                               : estrdup("");
	AUTO_FREE char *subtitle = easprintf(
		"%s, %s%s%s; stacks %s%s%s", sorting->event.name, units_event_rate(sorting, sorting->total.count).text,
		snapshot_has_time(snapshot) ? " over " : "",
		snapshot_has_time(snapshot) ? units_seconds(snapshot_seconds(snapshot)).text : "", stacks,
		snapshot->losses.lost + snapshot->losses.dropped ? "; samples were lost" : "", cost);
	AUTO_FREE char *escaped = text_escape(snapshot->target, ESCAPE_UNPRINTABLE),
		       *target = ellipsize_end(escaped, 90, "..");

	fprintf(out, "<text x=\"%d\" y=\"24\" font-size=\"16\" font-weight=\"bold\">", MARGIN);
	put_text(out, target);
	fprintf(out, "</text>\n<text x=\"%d\" y=\"44\">", MARGIN);
	put_text(out, subtitle);
	fprintf(out,
	        "</text>\n<text id=\"reset\" class=\"button\" x=\"%d\" y=\"24\" visibility=\"hidden\">Reset zoom "
	        "(Esc)</text>\n",
	        WIDTH - 140);
	fprintf(out, "<text id=\"search\" class=\"button\" x=\"%d\" y=\"24\">Search (/)</text>\n", WIDTH - MARGIN);
	fprintf(out, "<text id=\"matched\" text-anchor=\"end\" x=\"%d\" y=\"44\"></text>\n", WIDTH - MARGIN);
}

void report_write_svg(FILE *out, const struct snapshot *snapshot)
{
	const struct calls *const calls = &snapshot->calls;
	const int32_t bottom_y = TOP + (int32_t)calls->nodes.items[calls->nodes.count - 1].depth * ROW_HEIGHT;
	AUTO_FREE uint64_t *offsets = ecalloc(calls->nodes.count, sizeof(*offsets));

	fprintf(out,
	        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
	        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" preserveAspectRatio=\"xMinYMin\" "
	        "width=\"%d\" height=\"%d\" "
	        "font-family=\"monospace\" font-size=\"11.5\">\n"
	        "<style>#boxes g, .button { cursor: pointer } .button { fill: #05c; text-anchor: end } #boxes text { "
	        "pointer-events: none } "
	        "#boxes g:hover rect { stroke: #000; stroke-width: 0.7 } .match rect { fill: #d5f } .above { opacity: "
	        "0.55 }</style>\n"
	        "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
	        WIDTH, bottom_y + BOTTOM, WIDTH, bottom_y + BOTTOM);
	put_heading(out, snapshot);
	fputs("<g id=\"boxes\">\n", out);
	vector_for_each(node, &calls->nodes) {
		uint64_t left = offsets[node - calls->nodes.items];

		call_node_for_each_child(child, calls, node)
		{
			put_box(out, snapshot, child, offsets[child - calls->nodes.items] = left, bottom_y);
			left += child->total;
		}
	}
	fprintf(out,
	        "</g>\n<text id=\"details\" x=\"%d\" y=\"%d\">%s</text>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
	        MARGIN, bottom_y + BOTTOM - 12, calls->nodes.count > 1 ? "" : "No samples.", svg_script);
}

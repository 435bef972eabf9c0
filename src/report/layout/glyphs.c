#include "src/report/layout/glyphs.h"

#include <langinfo.h>
#include <math.h>
#include <string.h>

#include "src/base/vector.h"

const struct glyphs glyphs_ascii = {
	.heights = { "_", ".", ":", "-", "=", "+", "*", "#" },
	.widths = { " ", " ", " ", "|", "|", "|", "|", "|" },
	.states = { " ", "#", "q", "." },
	.topdown = { "", "R", "S", "F", "B", "t" },
	.ellipsis = "..",
	.plus_minus = "+/-",
	.down = "-",
	.up = "+",
	.crumb = ">",
	.dot = "*",
	.meter = "|",
	.meter_kernel = "!",
	.meter_empty = ".",
	.scroll = "#",
	.arrow_top = ",",
	.arrow_line = "|",
	.arrow_bottom = "`",
	.arrow_head = ">",
	.jump_up = "^",
	.jump_down = "v",
	.branch = "|",
	.dash = "-",
	.opened = "-",
	.closed = "+",
	.gap = "/",
	.edge = "|",
	.delta = "d",
};

static const struct glyphs glyphs_unicode = {
	.heights = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" },
	.widths = { "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" },
	.states = { " ", "▇", "▒", "·" },
	.topdown = { "", "█", "▚", "▒", "▓", "░" },
	.ellipsis = "…",
	.plus_minus = "±",
	.down = "▼",
	.up = "▲",
	.crumb = "›",
	.dot = "●",
	.meter = "■",
	.meter_kernel = "■",
	.meter_empty = "·",
	.scroll = "┃",
	.arrow_top = "┌",
	.arrow_line = "│",
	.arrow_bottom = "└",
	.arrow_head = "→",
	.jump_up = "↑",
	.jump_down = "↓",
	.branch = "├",
	.dash = "─",
	.opened = "▾",
	.closed = "▸",
	.gap = "░",
	.edge = "▏",
	.delta = "Δ",
};

const struct glyphs *glyphs_for_locale(void)
{
	return strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? &glyphs_unicode : &glyphs_ascii;
}

const char *glyphs_height(const struct glyphs *glyphs, double value)
{
	/* The full block is not used, as the sparklines of neighbouring rows would touch. */
	return glyphs->heights[lround(CLAMP(value, 0, 1) * (GLYPH_LEVELS - 2))];
}

char *glyphs_bar(const struct glyphs *glyphs, double fraction, int32_t width)
{
	char_vector bar = { 0 };

	for (int64_t left = llround(fraction * width * GLYPH_LEVELS); left > 0; left -= GLYPH_LEVELS) {
		const char *const piece = glyphs->widths[MIN(left, GLYPH_LEVELS) - 1];

		vector_append(&bar, piece, strlen(piece));
	}
	vector_push(&bar, '\0');
	return bar.items;
}

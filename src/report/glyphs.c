#include "src/report/glyphs.h"

#include <langinfo.h>
#include <math.h>
#include <string.h>

#include "src/base/util.h"

const struct glyphs glyphs_ascii = {
	.heights = { "_", ".", ":", "-", "=", "+", "*", "#" },
	.widths = { " ", " ", " ", "|", "|", "|", "|", "|" },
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
};

static const struct glyphs glyphs_unicode = {
	.heights = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" },
	.widths = { "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" },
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
};

const struct glyphs *glyphs_for_locale(void)
{
	return strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? &glyphs_unicode : &glyphs_ascii;
}

const char *glyphs_height(const struct glyphs *glyphs, double value)
{
	/* The full block is left out: those of neighbouring rows would run together. */
	return glyphs->heights[lround(CLAMP(value, 0, 1) * (GLYPH_LEVELS - 2))];
}

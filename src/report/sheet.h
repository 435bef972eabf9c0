/* An annotation as rows of text with columns of figures. The screen and text snapshots share it. */
#pragma once

#include "src/report/columns.h"

enum sheet_mode {
	SHEET_SOURCE,
	SHEET_MIXED,
	SHEET_ASSEMBLY,
	SHEET_MODE_COUNT
};

struct sheet_row {
	enum {
		SHEET_HEADING,  /* of a block of lines */
		SHEET_LINE,     /* with its totals */
		SHEET_REMINDER, /* the line that the next instructions come from */
		SHEET_INSTRUCTION
	} kind;
	uint32_t index; /* of the line or the instruction */
};

struct sheet {
	const struct snapshot *snapshot;
	const struct annotation *annotation;
	VECTOR(struct sheet_row) rows;
	VECTOR(struct column) columns; /* of events, as shares of the function, and of metrics */
	int32_t text_x;
};

/* The snapshot has an annotation. With no lines, any mode is assembly. Columns leave most of `width` to the text. */
void sheet_init(struct sheet *sheet, const struct snapshot *snapshot, enum sheet_mode mode, int32_t width);
void sheet_deinit(struct sheet *sheet);

/* NULL for a row without samples. */
const struct figures *sheet_figures(const struct sheet *sheet, const struct sheet_row *row);

/* A row's share of the function in an event's column. */
double sheet_percent(const struct sheet *sheet, const struct column *column, const struct figures *figures);

/* What makes a row hot: its share of the function, with what it calls if that is known. */
double sheet_heat(const struct sheet *sheet, const struct figures *figures);

/* These are escaped, and to be freed. A row's margin has its line number or its address. */
char *sheet_cell(const struct sheet *sheet, const struct column *column, const struct figures *figures);
char *sheet_margin(const struct sheet *sheet, const struct sheet_row *row);
char *sheet_text(const struct sheet *sheet, const struct sheet_row *row);

/* With the name of its target, not escaped. To free. */
char *sheet_instruction_text(const struct instruction *instruction);

/* An annotation as rows of text with columns of figures. The screen and text snapshots share it. */
#pragma once

#include "src/report/layout/columns.h"

enum annotation_mode {
	ANNOTATION_SOURCE,
	ANNOTATION_MIXED,
	ANNOTATION_ASSEMBLY,
	ANNOTATION_MODE_COUNT
};

struct annotation_row {
	enum {
		ANNOTATION_HEADING,  /* of a block of lines */
		ANNOTATION_LINE,     /* with its totals */
		ANNOTATION_REMINDER, /* the line that the next instructions come from */
		ANNOTATION_INSTRUCTION
	} kind;
	uint32_t index; /* of the line or the instruction */
};

struct annotation_text {
	const struct snapshot *snapshot;
	const struct annotation *annotation;
	VECTOR(struct annotation_row) rows;
	VECTOR(struct column) columns; /* of events, as shares of the function, and of metrics */
	int32_t text_x;
};

/* The snapshot has an annotation. With no lines, any mode is assembly. Columns leave most of `width` to the text. */
void annotation_text_init(struct annotation_text *sheet, const struct snapshot *snapshot, enum annotation_mode mode,
                          int32_t width);
void annotation_text_deinit(struct annotation_text *sheet);

/* NULL for a row without samples. */
const struct figures *annotation_text_figures(const struct annotation_text *sheet, const struct annotation_row *row);

/* A row's share of the function in an event's column. */
double annotation_text_percent(const struct annotation_text *sheet, const struct column *column,
                               const struct figures *figures);

/* What makes a row hot: its share of the function, with what it calls if that is known. */
double annotation_text_heat(const struct annotation_text *sheet, const struct figures *figures);

/* These are escaped, and to be freed. A row's margin has its line number or its address. */
char *annotation_text_cell(const struct annotation_text *sheet, const struct column *column,
                           const struct figures *figures);
char *annotation_text_margin(const struct annotation_text *sheet, const struct annotation_row *row);
char *annotation_text_body(const struct annotation_text *sheet, const struct annotation_row *row);

/* With the name of its target, not escaped. To free. */
char *format_instruction(const struct instruction *instruction);

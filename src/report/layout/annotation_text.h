/* Lays out an annotation as rows of source or assembly with columns of figures, for the screen and the text format. */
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
		ANNOTATION_HEADING,      /* the file name above a block of source lines */
		ANNOTATION_LINE,         /* a source line with its figures */
		ANNOTATION_CONTEXT_LINE, /* in mixed mode, the source line of the instructions that follow */
		ANNOTATION_INSTRUCTION
	} kind;
	uint32_t index; /* of the line or the instruction in the listing */
};

struct annotation_text {
	const struct snapshot *snapshot;
	const struct annotation *annotation;
	VECTOR(struct annotation_row) rows;
	VECTOR(struct column) columns; /* of events, as shares of the function, and of metrics */
	int32_t text_x;
};

/*
 * The snapshot must have an annotation, and outlive the text. Without source lines, every mode shows assembly. Columns
 * are left out as needed to keep at least half of `width` for the code.
 */
void annotation_text_init(struct annotation_text *text, const struct snapshot *snapshot, enum annotation_mode mode,
                          int32_t width);
void annotation_text_deinit(struct annotation_text *text);

/* Returns the figures of a row, or NULL if the row has no samples. */
const struct annotation_values *annotation_text_figures(const struct annotation_text *text,
                                                        const struct annotation_row *row);

/* Returns a row's share of the function in an event's column or the Total column. `figures` may be NULL. */
double annotation_text_percent(const struct annotation_text *text, const struct column *column,
                               const struct annotation_values *figures);

/* Returns the percentage that decides how hot a row is: its share of the function, with callees if there are stacks. */
double annotation_text_heat(const struct annotation_text *text, const struct annotation_values *figures);

/* These three return escaped text that the caller frees. The margin has the row's line number or address. */
char *annotation_text_cell(const struct annotation_text *text, const struct column *column,
                           const struct annotation_values *figures);
char *annotation_text_margin(const struct annotation_text *text, const struct annotation_row *row);
char *annotation_text_body(const struct annotation_text *text, const struct annotation_row *row);

/* Returns an instruction with the name of its branch target. The text is not escaped, and the caller frees it. */
char *annotation_text_instruction(const struct instruction *instruction);

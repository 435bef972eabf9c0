#include "ui/annotation.h"

#include "src/base/text.h"
#include "ui/calls.h"
#include "ui/navigate.h"
#include "ui/selection.h"

/* A share of the function from which n and N stop at a row. */
#define HOT_SPOT_PERCENT 1.0

static void show(struct ui *ui, struct function_id id)
{
	ui->query.annotate.is_wanted = true;
	ui->query.annotate.id = id;
	ui->reading.is_placed = false;
	ui->reading.index = ui->reading.top = 0;
	navigate_requery(ui);
}

void annotation_open(struct ui *ui)
{
	const struct row *const row = selection_row(ui);
	const struct callee *const callee = calls_selected(ui);

	if ((!row && !(callee && callee->home.dso)) || !navigate_may_open(ui, row ? row->function : callee->home))
		return;
	selection_move_to(ui, (int64_t)ui->selection.index);
	ui->reading.callers.count = 0;
	ui->reading.search[0] = '\0';
	show(ui, row ? row->function : callee->home);
}

void annotation_back(struct ui *ui)
{
	struct reading_place *const reading = &ui->reading;

	if (*reading->search) {
		reading->search[0] = '\0';
	} else if (reading->callers.count) {
		const struct caller caller = reading->callers.items[--reading->callers.count];

		show(ui, caller.id);
		reading->mode = caller.mode;
		reading->index = caller.index;
		reading->top = caller.top;
		reading->is_placed = true;
	} else {
		ui->query.annotate.is_wanted = false;
		navigate_requery(ui);
	}
}

static double percent_at(const struct annotation_text *sheet, size_t index)
{
	return annotation_text_heat(sheet, annotation_text_figures(sheet, &sheet->rows.items[index]));
}

/* How many rows above an instruction its source line stands; 0 if that is not within the limit. */
static size_t distance_to_line(const struct annotation_text *sheet, size_t index, size_t limit)
{
	size_t distance = 0;

	while (distance < MIN(index, limit) && sheet->rows.items[index - distance].kind == ANNOTATION_INSTRUCTION)
		distance++;
	return sheet->rows.items[index - distance].kind == ANNOTATION_CONTEXT_LINE ? distance : 0;
}

/* A row that is out of sight comes to the middle, or lower if that brings its source line into sight. */
static void jump_to(struct ui *ui, const struct annotation_text *sheet, size_t index)
{
	const size_t height = (size_t)MAX(ui->body_height, 1);
	const size_t above = MAX(height / 2, distance_to_line(sheet, index, height - 1));

	if (index - ui->reading.top >= height || !ui->reading.is_placed)
		ui->reading.top = (size_t)minus_or_zero(index, above);
	ui->reading.index = index;
}

static void select_hottest(struct ui *ui, const struct annotation_text *sheet)
{
	size_t hottest = 0;

	for (size_t i = 0; i < sheet->rows.count; i++)
		if (percent_at(sheet, i) > percent_at(sheet, hottest))
			hottest = i;
	jump_to(ui, sheet, hottest);
}

bool annotation_layout(struct ui *ui, struct annotation_text *sheet)
{
	const struct annotation *const annotation = ui->snapshot ? ui->snapshot->annotation : NULL;

	if (!annotation || !annotation->listing.instructions.count ||
	    memcmp(&annotation->id, &ui->query.annotate.id, sizeof(annotation->id)) != 0)
		return false;
	annotation_text_init(sheet, ui->snapshot, ui->reading.mode, ui_table_width());
	if (!ui->reading.is_placed)
		select_hottest(ui, sheet);
	ui->reading.is_placed = true;
	ui->reading.index = MIN(ui->reading.index, sheet->rows.count - 1);
	return true;
}

void annotation_move(struct ui *ui, int64_t rows)
{
	struct annotation_text sheet;

	if (!annotation_layout(ui, &sheet))
		return;
	ui->reading.index = (size_t)CLAMP((int64_t)ui->reading.index + rows, 0, (int64_t)sheet.rows.count - 1);
	annotation_text_deinit(&sheet);
}

void annotation_go_to_hottest(struct ui *ui)
{
	struct annotation_text sheet;

	if (!annotation_layout(ui, &sheet))
		return;
	select_hottest(ui, &sheet);
	annotation_text_deinit(&sheet);
}

bool annotation_matches(const struct ui *ui, const char *text)
{
	return *ui->reading.search && strcasestr(text, ui->reading.search);
}

static bool is_stop(const struct ui *ui, const struct annotation_text *sheet, size_t index)
{
	if (!*ui->reading.search)
		return percent_at(sheet, index) >= HOT_SPOT_PERCENT;

	AUTO_FREE char *text = annotation_text_body(sheet, &sheet->rows.items[index]),
		       *margin = annotation_text_margin(sheet, &sheet->rows.items[index]);
	return annotation_matches(ui, text) || strcasecmp(text_trim(margin), ui->reading.search) == 0;
}

void annotation_go_on(struct ui *ui, int32_t step)
{
	struct annotation_text sheet;
	bool found = false;

	if ((!step && !*ui->reading.search) || !annotation_layout(ui, &sheet))
		return;
	for (size_t count = sheet.rows.count, distance = step != 0; !found && distance <= count; distance++) {
		const size_t index =
			(step < 0 ? ui->reading.index + count - distance : ui->reading.index + distance) % count;

		if ((found = is_stop(ui, &sheet, index)))
			jump_to(ui, &sheet, index);
	}
	if (!found)
		text_copy(ui->message, sizeof(ui->message),
		          *ui->reading.search ? "Nothing matches." : "There is no hot spot.");
	annotation_text_deinit(&sheet);
}

/* The instruction that a row stands for: its own, or the hottest of its line. */
static size_t instruction_of(const struct annotation_text *sheet, const struct annotation_row *row)
{
	const struct annotation *const annotation = sheet->annotation;
	size_t best = SIZE_MAX;

	if (row->kind == ANNOTATION_INSTRUCTION || row->kind == ANNOTATION_CONTEXT_LINE)
		return row[row->kind == ANNOTATION_CONTEXT_LINE].index;
	for (size_t i = 0; i < annotation->listing.instructions.count; i++)
		if (annotation->listing.instructions.items[i].line == (int32_t)row->index &&
		    (best == SIZE_MAX ||
		     annotation->of_instructions[i].percent > annotation->of_instructions[best].percent))
			best = i;
	return best;
}

static void select_instruction(struct ui *ui, const struct annotation_text *sheet, size_t instruction)
{
	const int32_t line = sheet->annotation->listing.instructions.items[instruction].line;

	vector_for_each(row, &sheet->rows)
		if (row->kind == ANNOTATION_INSTRUCTION ? row->index == instruction
		                                        : row->kind == ANNOTATION_LINE && (int32_t)row->index == line)
			jump_to(ui, sheet, (size_t)(row - sheet->rows.items));
}

void annotation_change_mode(struct ui *ui)
{
	struct annotation_text sheet;

	if (!annotation_layout(ui, &sheet))
		return;

	const size_t instruction = instruction_of(&sheet, &sheet.rows.items[ui->reading.index]);
	annotation_text_deinit(&sheet);
	ui->reading.mode =
		(enum annotation_mode)((ui->reading.mode + ANNOTATION_MODE_COUNT - 1) % ANNOTATION_MODE_COUNT);
	ui->reading.is_placed = false;
	if (!annotation_layout(ui, &sheet))
		return;
	if (instruction != SIZE_MAX)
		select_instruction(ui, &sheet, instruction);
	annotation_text_deinit(&sheet);
}

/* On a source line, the first call that it makes. */
static const struct instruction *find_exit(const struct annotation_text *sheet, const struct annotation_row *row)
{
	if (row->kind == ANNOTATION_INSTRUCTION)
		return &sheet->annotation->listing.instructions.items[row->index];
	vector_for_each(instruction, &sheet->annotation->listing.instructions)
		if (instruction->line == (int32_t)row->index && instruction->callee.dso)
			return instruction;
	return NULL;
}

void annotation_follow(struct ui *ui)
{
	struct reading_place *const reading = &ui->reading;
	struct annotation_text sheet;

	if (!annotation_layout(ui, &sheet))
		return;

	const struct instruction *const exit = find_exit(&sheet, &sheet.rows.items[reading->index]);
	const int64_t within = exit && exit->target ? listing_find(&sheet.annotation->listing, exit->target) : -1;

	if (within >= 0) {
		select_instruction(ui, &sheet, (size_t)within);
	} else if (exit && exit->callee.dso) {
		vector_push(&reading->callers,
		            (struct caller){ ui->query.annotate.id, reading->mode, reading->index, reading->top });
		show(ui, exit->callee);
	} else {
		text_copy(ui->message, sizeof(ui->message),
		          exit && exit->flow ? "Its target is not in this file, or is known only when it runs."
		                             : "There is no call or jump here.");
	}
	annotation_text_deinit(&sheet);
}

#include "symbols/go/sp_deltas.h"

enum {
	MAX_ROWS = 1 << 24,
	DELTA_MASK = (1 << 30) - 1
};

static void add_row(struct sp_deltas *deltas, struct sp_delta row)
{
	if (deltas->rows.count && deltas->rows.items[deltas->rows.count - 1].offset == row.offset)
		deltas->rows.count--;
	vector_push(&deltas->rows, row);
}

static void add_function(struct sp_deltas *deltas, const struct go_table *table, const struct go_function *function)
{
	struct go_values values = go_values_of(table, function, function->sp_deltas);

	while (deltas->rows.count < MAX_ROWS && go_values_next(&values))
		add_row(deltas, (struct sp_delta){ .offset = (uint32_t)(values.start - deltas->start),
		                                   .bytes = (uint32_t)values.value & DELTA_MASK,
		                                   .is_known = values.value >= 0 && values.value <= DELTA_MASK,
		                                   .writes_sp = function->writes_sp });
	add_row(deltas, (struct sp_delta){ .offset = (uint32_t)(values.end - deltas->start) });
}

/* cgo makes a function of the first kind for each export. The second is the entry of callbacks made without cgo. */
static bool is_callback(const char *name)
{
	return strstr(name, "_cgoexp") || strstr(name, "callbackasm");
}

void sp_deltas_init(struct sp_deltas *deltas, const struct go_table *table)
{
	struct go_function function;

	*deltas = (struct sp_deltas){ 0 };
	for (uint32_t index = 0; index < table->count && deltas->rows.count < MAX_ROWS; index++) {
		if (!go_table_function(table, index, &function))
			continue;

		/* The format of the table does not tell, but Go 1.21 has removed this function. */
		const char *const name = go_table_name(table, function.name);
		deltas->is_before_1_21 |= name && strcmp(name, "runtime.gentraceback") == 0;
		deltas->has_callbacks |= name && is_callback(name);
		if (!deltas->rows.count)
			deltas->start = function.start;
		if (function.end - deltas->start <= UINT32_MAX)
			add_function(deltas, table, &function);
	}
	vector_shrink(&deltas->rows);
}

void sp_deltas_deinit(struct sp_deltas *deltas)
{
	vector_deinit(&deltas->rows);
}

struct rule sp_deltas_rule(const struct sp_deltas *deltas, uint64_t address)
{
	const size_t after = vector_upper_bound(&deltas->rows, offset, address - deltas->start);
	const struct sp_delta *const row = after ? &deltas->rows.items[after - 1] : NULL;

	if (!row || !row->is_known)
		return (struct rule){ .kind = RULE_NONE };
	return (struct rule){ .kind = row->writes_sp ? RULE_GO_SWITCH : RULE_GO, .cfa_offset = (int32_t)row->bytes };
}

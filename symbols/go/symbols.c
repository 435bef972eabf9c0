#include "symbols/go/symbols.h"

static void remove_go_functions(const struct go_table *go, struct symtab *table)
{
	struct go_function function;
	size_t kept = 0;

	vector_for_each(symbol, &table->symbols)
		if (!go_table_find(go, symbol->start, &function) || !function.sp_deltas)
			table->symbols.items[kept++] = *symbol;
	table->symbols.count = kept;
}

/* Returns the size without the padding. */
static uint64_t measure(const struct go_table *go, const struct go_function *function)
{
	struct go_values deltas = go_values_of(go, function, function->sp_deltas);

	while (go_values_next(&deltas))
		continue;
	return deltas.end - function->start;
}

/* Go's own linker also lists the C functions that it has linked, with nothing but their names. */
void go_add_symbols(const struct go_table *go, struct symtab *table)
{
	struct go_function function;

	remove_go_functions(go, table);
	for (uint32_t index = 0; index < go->count; index++) {
		if (!go_table_function(go, index, &function))
			continue;
		symtab_add(table,
		           &(struct symbol_source){
				   .start = function.start,
				   .size = function.sp_deltas ? measure(go, &function) : function.end - function.start,
				   .name = go_table_name(go, function.name),
				   .binding = function.sp_deltas ? BINDING_GLOBAL : BINDING_LABEL,
				   .open_ended = !function.sp_deltas,
				   .is_verbatim = true,
			   });
	}
}

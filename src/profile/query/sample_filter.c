#include "src/profile/query/sample_filter.h"

#include "src/profile/query/pattern.h"
#include "symbols/dso/labels.h"

bool sample_filter_passes_task(const struct sample_filter *filter, const struct cell_key *cell)
{
	return !filter || name_list_allows(&filter->comms, cell->task->names.comm);
}

static bool allows_alias(const string_vector *wanted, struct dso *dso, const struct sym_location *sym)
{
	AUTO_FREE char *aliases = dso_aliases(dso, sym);

	for_each_alias(alias, aliases)
		if (name_list_allows(wanted, alias))
			return true;
	return false;
}

bool sample_filter_passes_code(const struct sample_filter *filter, const struct cell_key *cell,
                               const struct sym_location *sym)
{
	if (!filter)
		return true;

	struct dso *const dso = dso_canonical(cell->dso);
	struct label_buffer buffer;

	if (dso_is_kernel(dso) ? filter->hide_kernel : filter->hide_user)
		return false;
	return (!filter->dsos.count || name_list_allows(&filter->dsos, dso_label(dso, sym, &buffer)) ||
	        name_list_allows(&filter->dsos, dso_path(dso))) &&
	       (!filter->symbols.count || name_list_allows(&filter->symbols, dso_symbol_label(dso, sym, &buffer)) ||
	        allows_alias(&filter->symbols, dso, sym));
}

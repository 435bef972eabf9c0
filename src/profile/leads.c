#include "src/profile/leads.h"

/* A running majority vote. */
struct vote {
	const struct cell_key *cell; /* one of the leader's */
	uint64_t id, margin;
};

struct votes {
	struct vote thread, dso, function;
};

static void cast(struct vote *vote, uint64_t id, const struct cell_key *cell, uint64_t weight)
{
	if (vote->id == id)
		*vote = (struct vote){ cell, id, vote->margin + weight };
	else if (vote->margin >= weight && vote->id)
		vote->margin -= weight;
	else
		*vote = (struct vote){ cell, id, weight - MIN(vote->margin, weight) };
}

static void announce(const struct votes *votes, struct row *row, struct snapshot *snapshot)
{
	const struct actor_labels *const thread = &votes->thread.cell->actor->labels;
	const struct dso *const dso = dso_canonical(votes->dso.cell->dso);
	const struct sym_location in_dso = dso_resolve(dso, votes->dso.cell->offset);
	const struct sym_location in_function =
		dso_resolve(dso_canonical(votes->function.cell->dso), votes->function.cell->offset);
	struct label_buffer buffer;

	row->thread = (struct lead){ thread->thread, snapshot_keep_text(snapshot, thread->comm), thread->tid };
	row->dso =
		(struct lead){ in_dso.dso_id, snapshot_keep_text(snapshot, dso_label(dso, &in_dso, &buffer)), NO_ID };
	row->function = (struct function_id){ in_function.dso_id, in_function.symbol_id };
}

static struct votes no_votes(const struct group *group)
{
	return (struct votes){ { &group->latest, 0, 0 }, { &group->latest, 0, 0 }, { &group->latest, 0, 0 } };
}

void leads_guess(const struct group *group, struct row *row, struct snapshot *snapshot)
{
	const struct votes votes = no_votes(group);

	announce(&votes, row, snapshot);
}

static bool is_in_group(struct groups *groups, const struct group *group, const struct cell_key *cell,
                        const struct sym_location *sym)
{
	struct sieve *const sieve = &groups->sieve;

	return sieve_key(sieve, groups->query.keys, cell, sym) == group->key &&
	       (!groups->query.zoom.kernel_only || dso_is_kernel(cell->dso)) &&
	       sieve_in_zoom(sieve, UINT32_MAX, cell, sym) && sieve_passes_actor(sieve, cell) &&
	       sieve_passes_code(sieve, cell, sym);
}

static bool may_share_dso(const struct dso *one, const struct dso *other)
{
	return one->dso_id == other->dso_id || (dso_is_kernel(one) && dso_is_kernel(other));
}

/* Cells of other events have no weight, and decide only for a row that has no others. */
void leads_find(struct groups *groups, const struct group *group, struct row *row, struct snapshot *snapshot)
{
	const struct dso *const dso = dso_canonical(group->latest.dso);
	const struct symbol *const symbol = groups->query.keys & BIT(KEY_SYMBOL) && dso->kind == DSO_FILE
	                                            ? symtab_find(&dso->table, group->latest.offset)
	                                            : NULL;
	const uint64_t start = symtab_function_offset(&dso->table, group->latest.offset);
	const bool is_of_dso = groups->query.keys & BIT(KEY_DSO) && !groups->query.is_by_name;
	struct votes votes = no_votes(group);

	vector_for_each(slice, &groups->sieve.profile->timeline.slices) {
		if (!slice_is_in(slice, groups_window(groups)))
			continue;
		vector_for_each(cell, &slice->cells) {
			if ((symbol && cell->key.dso == dso && cell->key.offset - start >= symbol->size) ||
			    (is_of_dso && !may_share_dso(dso, dso_canonical(cell->key.dso))))
				continue;
			const struct sym_location sym = dso_resolve(dso_canonical(cell->key.dso), cell->key.offset);
			const uint64_t weight = cell->key.event == groups->query.event ? cell->weight.sum : 0;

			if (!(slice->events & groups->row_events & EVENT_BIT(cell->key.event)) ||
			    cell->key.role == groups->unused_half || !is_in_group(groups, group, &cell->key, &sym))
				continue;
			if (cell->key.role != CELL_OF_CODE)
				cast(&votes.thread, cell->key.actor->labels.thread + 1, &cell->key, weight);
			if (cell->key.role == CELL_OF_TASK)
				continue;
			cast(&votes.dso, sym.dso_id, &cell->key, weight);
			cast(&votes.function, sym.dso_id ^ sym.symbol_id, &cell->key, weight);
		}
	}
	announce(&votes, row, snapshot);
	row->has_leads = true;
}

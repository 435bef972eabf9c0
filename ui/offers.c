#include "ui/offers.h"

#include <strings.h>

#include "src/base/text.h"

enum rank {
	RANK_WHOLE_NAME,
	RANK_START_OF_NAME,
	RANK_IN_NAME,
	RANK_IN_HELP,
	RANK_TYPED,
	RANK_NO_MATCH
};

struct search {
	const char *text;
	string_vector words;
	offer_vector *offers;
};

static enum rank rank_of(const struct search *search, const struct offer *offer)
{
	enum rank rank = RANK_IN_NAME;

	if (strncasecmp(offer->name, search->text, strlen(search->text)) == 0)
		return offer->name[strlen(search->text)] ? RANK_START_OF_NAME : RANK_WHOLE_NAME;
	vector_for_each(word, &search->words) {
		if (strcasestr(offer->name, *word))
			continue;
		if (!strcasestr(offer->kind, *word) && !(offer->help && strcasestr(offer->help, *word)))
			return RANK_NO_MATCH;
		rank = RANK_IN_HELP;
	}
	return rank;
}

static void consider(const struct search *search, struct offer offer)
{
	offer.rank = offer.is_typed ? RANK_TYPED : rank_of(search, &offer);
	offer.place = search->offers->count;
	if (offer.rank != RANK_NO_MATCH)
		vector_push(search->offers, offer);
}

static const struct known_event *find_known(const struct ui *ui, const char *name)
{
	if (!ui->choices)
		return NULL;
	vector_for_each(known, &ui->choices->catalog->events)
		if (strcmp(known->name, name) == 0)
			return known;
	return NULL;
}

static const struct event_summary *find_open(const struct ui *ui, const char *name)
{
	vector_for_each(summary, &ui->snapshot->events)
		if (strcmp(summary->event.name, name) == 0)
			return summary;
	return NULL;
}

void offers_pin_events(struct ui *ui, bool all)
{
	vector_for_each(summary, &ui->snapshot->events) {
		const char *const name = summary->event.name, *const pinned = text_find(&ui->picker.pinned, name);

		if (!(pinned && strcmp(pinned, name) == 0) && (all || !find_known(ui, name)))
			vector_push(&ui->picker.pinned, estrdup(name));
	}
}

static void consider_event(const struct ui *ui, const struct search *search, const char *name,
                           const struct known_event *known)
{
	const struct event_summary *const open = find_open(ui, name);

	consider(search, (struct offer){ .name = name,
	                                 .kind = known ? known_kind_name(known->kind) : "",
	                                 .help = known ? known->description : NULL,
	                                 .event = open,
	                                 .is_on = open,
	                                 .is_possible = true });
}

static void collect_events(const struct ui *ui, const struct search *search)
{
	vector_for_each(name, &ui->picker.pinned)
		consider_event(ui, search, *name, find_known(ui, *name));
	if (!ui->choices)
		return;
	vector_for_each(known, &ui->choices->catalog->events)
		if (!text_find(&ui->picker.pinned, known->name))
			consider_event(ui, search, known->name, known);
}

static void collect_metrics(const struct ui *ui, const struct search *search)
{
	if (!ui->choices)
		return;
	vector_for_each(metric, &ui->choices->metrics) {
		struct offer offer = { .name = metric->name,
			               .kind = "",
			               .help = metric->help,
			               .formula = metric->formula,
			               .is_possible = metric->is_possible };

		vector_for_each(shown, &ui->snapshot->metrics)
			offer.is_on |= strcmp(shown->name, metric->name) == 0;
		consider(search, offer);
	}
}

static int compare_offers(const void *left, const void *right)
{
	const struct offer *const a = left, *const b = right;

	if (a->rank != b->rank)
		return COMPARE(a->rank, b->rank);
	return a->is_possible != b->is_possible ? COMPARE(b->is_possible, a->is_possible) : COMPARE(a->place, b->place);
}

void offers_collect(const struct ui *ui, offer_vector *offers)
{
	AUTO_FREE char *copy = estrdup(ui->picker.text);
	struct search search = { .text = text_trim(copy), .offers = offers };

	text_split(search.text, " ", &search.words);
	if (ui->page == PAGE_EVENTS)
		collect_events(ui, &search);
	else
		collect_metrics(ui, &search);
	vector_sort(offers, compare_offers);
	if (*search.text && !(offers->count && offers->items->rank == RANK_WHOLE_NAME))
		consider(&search,
		         (struct offer){ .name = ui->picker.text, .kind = "", .is_possible = true, .is_typed = true });
	string_vector_deinit(&search.words);
}

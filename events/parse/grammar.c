#include "events/parse/grammar.h"

#include <ctype.h>
#include <strings.h>

#include "events/parse/lookup.h"
#include "events/parse/terms.h"
#include "src/base/quantity.h"
#include "src/base/text.h"
#include "src/base/typo.h"

#define SPACE " \t\r\n"
#define MODIFIER_LETTERS "ukhGHpPUKg"

enum {
	MAX_TERMS = 64,
	ROOM_FOR_MODIFIERS = 10
};

/* The parser splits a copy of the text in place, so a pointer into the copy gives the position of an error. */
struct parser {
	const struct pmus *pmus;
	const char *text;
	char *copy;
	event_vector *events;
	struct error *error;
	bool wants_suggestion;
};

/* The parts of an event's text other than its base name and PMU terms. */
struct settings {
	struct modifiers modifiers;
	struct rate rate;
	const char *name;
	uint32_t braces;
};

static bool point_at(const struct parser *parser, const char *piece)
{
	if (parser->error->kind == ERROR_USAGE)
		typo_point_at(parser->error, parser->text, (size_t)(piece - parser->copy));
	return false;
}

#define REFUSE(parser, piece, ...) (error_set((parser)->error, ERROR_USAGE, __VA_ARGS__), point_at(parser, piece))

/*
 * Returns the first of the characters `stops` that is outside quotes and, unless '/' is among them, outside slashes.
 * Returns the end of the string if there is none.
 */
static char *find_outside(char *at, const char *stops)
{
	bool in_slashes = false;

	for (char quote = '\0'; *at; at++) {
		if (quote ? *at == quote : *at == '\'' || *at == '"')
			quote = (char)(quote ? '\0' : *at);
		else if (!quote && !in_slashes && strchr(stops, *at))
			break;
		else if (!quote && *at == '/')
			in_slashes = !in_slashes;
	}
	return at;
}

/* Terminates `text` at the character that find_outside finds. Returns the text after it, or NULL if there is none. */
static char *cut_at(char *text, const char *stops)
{
	char *const stop = find_outside(text, stops);

	if (!*stop)
		return NULL;
	*stop = '\0';
	return stop + 1;
}

/* Modifier letters ignore case, except that H differs from h, and a single P differs from p. */
static bool parse_modifiers(const struct parser *parser, const char *text, struct modifiers *modifiers)
{
	static const char letters[] = "uUkKhhGgHH";
	uint32_t lower = 0, upper = 0;

	for (const char *at = text; *at; at++) {
		const char *const level = strchr(letters, *at);

		if (level)
			modifiers->levels |= BIT((level - letters) / 2);
		else if (*at == 'p' || *at == 'P')
			++*(*at == 'p' ? &lower : &upper);
		else if (!strchr(SPACE ":", *at))
			return REFUSE(parser, at, "'%.*s' is not a modifier. They are u, k, h, G, H, p, pp, ppp and P",
			              (int)MAX(text_fit(at, 1), 1), at);
	}
	if (lower + upper > MAX_PRECISION)
		return REFUSE(parser, text, "the highest precision is ppp. P finds the highest that this CPU has");
	modifiers->most_precise |= upper == 1 && !lower;
	modifiers->precision = modifiers->most_precise ? 0 : MAX(modifiers->precision, lower + upper);
	return true;
}

static bool set_rate(const struct parser *parser, const char *piece, const char *number, bool is_frequency,
                     struct rate *rate)
{
	uint64_t value = FREQUENCY_MAX;

	if (rate->frequency || rate->period)
		return REFUSE(parser, piece, "the event has two rates. Give one");
	if (!(is_frequency && strcasecmp(number, "max") == 0) &&
	    !((terms_read_number(number, &value) ||
	       (is_frequency ? quantity_parse_rate : quantity_parse_count)(number, &value)) &&
	      value && value <= INT64_MAX))
		return REFUSE(parser, piece,
		              "the rate is wrong. Write @N or /period=N/ for a period, and @fN or /freq=N/ for a "
		              "frequency, with N from 1 on, as in @1M or @f4k%s",
		              quantity_explain_count(number));
	*(is_frequency ? &rate->frequency : &rate->period) = value;
	return true;
}

static bool parse_rate(const struct parser *parser, char *text, struct rate *rate)
{
	char *const piece = text_trim(text);
	const bool has_prefix = tolower((unsigned char)*piece) == 'f';

	return set_rate(parser, piece, text_trim(piece + has_prefix), has_prefix || strcasestr(piece, "Hz"), rate);
}

static bool set_name(const struct parser *parser, const char *key, char *name, struct settings *settings)
{
	const size_t length = name ? strlen(name) : 0;

	if (length > 1 && strchr("'\"", *name) && name[length - 1] == *name) {
		name[length - 1] = '\0';
		name = text_trim(name + 1);
	}
	if (!name || !*name || settings->name)
		return REFUSE(parser, key, "an event takes one name, as in name=misses");
	if (strlen(name) >= EVENT_NAME_SIZE)
		return REFUSE(parser, name, "the name is longer than the limit of %d bytes", EVENT_NAME_SIZE - 1);
	settings->name = name;
	return true;
}

/* Handles the terms that every event has (period, freq and name), and leaves the others in `spec` for the PMU. */
static bool parse_terms(const struct parser *parser, char *text, struct event_spec *spec, struct settings *settings)
{
	bool ok = true;

	for (char *next; ok && text; text = next) {
		next = cut_at(text, ",");

		char *value = cut_at(text, "=");
		const char *const key = text_trim(text);
		const bool is_frequency = strcasecmp(key, "freq") == 0;

		value = value ? text_trim(value) : NULL;
		if (is_frequency || strcasecmp(key, "period") == 0)
			ok = set_rate(parser, key, value ? value : "", is_frequency, &settings->rate);
		else if (strcasecmp(key, "name") == 0)
			ok = set_name(parser, key, value, settings);
		else if (spec->terms.count == MAX_TERMS)
			ok = REFUSE(parser, key, "the event has more than the limit of %d terms", MAX_TERMS);
		else if (*key || value)
			vector_push(&spec->terms, (struct term){ key, value });
	}
	return ok;
}

/* Removes the modifiers from a name. A colon may also follow a tracepoint's system or a vendor event's name. */
static bool parse_base(const struct parser *parser, char *base, struct modifiers *modifiers)
{
	char *const first = strchr(base, ':');
	AUTO_FREE char *before = estrndup(base, strcspn(base, ":"));

	if (first && lookup_is_plain(text_trim(before))) {
		*first = '\0';
		return parse_modifiers(parser, first + 1, modifiers);
	}
	for (char *last; (last = strrchr(base, ':')) && !last[1 + strspn(last + 1, MODIFIER_LETTERS SPACE)];) {
		*last = '\0';
		if (!parse_modifiers(parser, last + 1, modifiers))
			return false;
	}
	return true;
}

static bool add_event(const struct parser *parser, const char *piece, struct event event,
                      const struct settings *settings)
{
	const size_t length = strlen(event.name);
	const struct modifiers *const modifiers = &settings->modifiers;

	if (!settings->name && length + ROOM_FOR_MODIFIERS >= EVENT_NAME_SIZE)
		return REFUSE(parser, piece,
		              "the event is longer than the limit of %d bytes. Give it a short name=NAME",
		              EVENT_NAME_SIZE - ROOM_FOR_MODIFIERS - 1);
	if ((modifiers->levels || modifiers->precision || modifiers->most_precise) && event.name[length - 1] != '/')
		text_append(event.name, sizeof(event.name), ":");
	modifiers_append(modifiers, event.name, sizeof(event.name));
	if (settings->name)
		text_copy(event.name, sizeof(event.name), settings->name);

	const uint32_t own_levels = event.modifiers.levels;
	event.is_renamed = settings->name;
	event.modifiers = *modifiers;
	event.modifiers.levels |= own_levels;
	event.rate = settings->rate;
	event.braces = settings->braces;
	return events_add(parser->events, &event, parser->error) || point_at(parser, piece);
}

static bool add_events(const struct parser *parser, struct event_spec *spec, const struct settings *settings)
{
	event_vector found = { 0 };

	if (!*spec->base)
		return REFUSE(parser, spec->base, "an event's name must come here, such as cpu-clock");
	if (strlen(spec->base) >= EVENT_NAME_SIZE)
		return REFUSE(parser, spec->base, "the event's name is longer than the limit of %d bytes",
		              EVENT_NAME_SIZE - 1);

	bool ok = lookup_events(parser->pmus, spec, &found, parser->error) || point_at(parser, spec->fault);
	vector_for_each(event, &found)
		ok = ok && add_event(parser, spec->base, *event, settings);
	vector_deinit(&found);
	return ok;
}

/* `shared` holds the settings that the event's group gives all its members. */
static bool parse_event(const struct parser *parser, char *text, const struct settings *shared)
{
	char *const rate = cut_at(text, "@"), *const terms = cut_at(text, "/");
	char *const after_terms = terms ? cut_at(terms, "/") : NULL;
	struct settings settings = { .modifiers = shared->modifiers, .braces = shared->braces };
	struct event_spec spec = { .pmus = parser->pmus,
		                   .has_slashes = terms,
		                   .wants_suggestion = parser->wants_suggestion };

	if (terms && !after_terms)
		return REFUSE(parser, terms - 1, "this '/' is not closed. Write terms as in cpu/event=0x3c/");

	bool ok = parse_base(parser, text, &settings.modifiers) &&
	          (!terms || (parse_terms(parser, terms, &spec, &settings) &&
	                      parse_modifiers(parser, after_terms, &settings.modifiers))) &&
	          (!rate || parse_rate(parser, rate, &settings.rate));

	if (!settings.rate.frequency && !settings.rate.period)
		settings.rate = shared->rate;
	spec.base = text_trim(text);
	ok = ok && add_events(parser, &spec, &settings);
	vector_deinit(&spec.terms);
	return ok;
}

static bool parse_member(const struct parser *parser, char *text, const struct settings *shared)
{
	const char *const brace = find_outside(text, "{}");

	if (*brace == '{')
		return REFUSE(parser, brace, "a comma must come before this '{'");
	if (*brace == '}')
		return REFUSE(parser, brace, "this '}' closes no group");
	return !text[strspn(text, SPACE)] || parse_event(parser, text, shared);
}

/* Moves *next past the group, or to NULL at the end of the list. */
static bool parse_group(const struct parser *parser, char *brace, char **next)
{
	struct settings shared = { .braces = (uint32_t)parser->events->count + 1 };
	const char *const nested = find_outside(brace + 1, "{}");
	char *const after = cut_at(brace, "}");

	if (*nested == '{')
		return REFUSE(parser, nested, "groups cannot be nested");
	if (!after)
		return REFUSE(parser, brace, "the group '%.40s' is not closed. End it with '}'", brace);
	*next = cut_at(after, ",\n");

	char *const rate = cut_at(after, "@"), *const modifiers = text_trim(after);
	if (*modifiers && *modifiers != ':')
		return REFUSE(parser, modifiers, "a comma, ':' or '@' must follow a group");

	bool ok = parse_modifiers(parser, modifiers, &shared.modifiers) &&
	          (!rate || parse_rate(parser, rate, &shared.rate));
	for (char *member = brace + 1, *rest; ok && member; member = rest) {
		rest = cut_at(member, ",\n");
		ok = parse_member(parser, member, &shared);
	}
	return ok && (parser->events->count >= shared.braces || REFUSE(parser, brace, "the group is empty"));
}

static bool parse_list(const struct pmus *pmus, const char *text, event_vector *events, struct error *error,
                       bool wants_suggestion)
{
	AUTO_FREE char *copy = estrdup(text);
	const struct parser parser = { pmus, text, copy, events, error, wants_suggestion };
	const size_t before = events->count;
	bool ok = true;

	for (char *item = copy, *next = NULL; ok && item; item = next) {
		item += strspn(item, SPACE ",");
		if (*item == '{') {
			ok = parse_group(&parser, item, &next);
			continue;
		}
		next = cut_at(item, ",\n");
		ok = parse_member(&parser, item, &(struct settings){ 0 });
	}
	return ok && (events->count > before ||
	              FAIL(error, ERROR_USAGE, "the list of events is empty. Name one, as in -e cpu-clock"));
}

bool events_parse(const struct pmus *pmus, const char *text, event_vector *events, struct error *error)
{
	return parse_list(pmus, text, events, error, true);
}

bool event_parse(const struct pmus *pmus, const char *text, struct event *event, struct error *error)
{
	event_vector events = { 0 };
	const bool ok = events_parse(pmus, text, &events, error) &&
	                (events.count == 1 || FAIL(error, ERROR_USAGE, "'%.100s' is more than one event", text));

	if (ok) {
		*event = events.items[0];
		event->braces = 0;
	}
	vector_deinit(&events);
	return ok;
}

struct event *events_find(const struct pmus *pmus, const event_vector *events, const char *text)
{
	struct event *found = events_find_name(events, text);
	event_vector wanted = { 0 };
	struct error ignored;

	if (!found && parse_list(pmus, text, &wanted, &ignored, false) && wanted.count == 1) {
		found = events_find_name(events, wanted.items->name);
		found = found ? found : events_find_like(events, wanted.items);
	}
	vector_deinit(&wanted);
	return found;
}

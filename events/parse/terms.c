#include "events/parse/terms.h"

#include <ctype.h>
#include <linux/perf_event.h>
#include <strings.h>

#include "src/base/text.h"
#include "src/base/typo.h"

struct encoder {
	const struct pmu *pmu;
	struct event_spec *spec;
	struct event *event;
	struct encoding *encoding;
	string_vector formats;
	bool has_alias;
	struct error *error;
};

static bool read_hexadecimal(const char *digits, uint64_t *number)
{
	const size_t length = strspn(digits, "0123456789abcdefABCDEF");

	*number = strtoull(digits, NULL, 16);
	return length && !digits[length] && length - strspn(digits, "0") <= 16;
}

bool terms_read_number(const char *text, uint64_t *number)
{
	return strncasecmp(text, "0x", 2) == 0 ? read_hexadecimal(text + 2, number) : text_to_number(text, number);
}

bool terms_read_raw(const char *text, uint64_t *code)
{
	return tolower((unsigned char)*text) == 'r' &&
	       read_hexadecimal(text + (strncasecmp(text + 1, "0x", 2) == 0 ? 3 : 1), code);
}

bool terms_find_alias(const struct pmu *pmu, const char *typed, char name[EVENT_NAME_SIZE])
{
	string_vector aliases = { 0 };

	pmu_list_aliases(pmu, &aliases);

	const char *const known = text_find(&aliases, typed);
	const bool found = known;

	if (found)
		text_copy(name, EVENT_NAME_SIZE, known);
	string_vector_deinit(&aliases);
	return found;
}

/* Returns the index of the config word that the key names, or -1. */
static int32_t word_of(const char *key)
{
	static const char *const words[PMU_CONFIGS] = { "config", "config1", "config2" };

	for (int32_t word = 0; word < PMU_CONFIGS; word++)
		if (strcasecmp(key, words[word]) == 0)
			return word;
	return -1;
}

static void list_measurable_aliases(const struct encoder *encoder, string_vector *measurable)
{
	string_vector aliases = { 0 };

	pmu_list_aliases(encoder->pmu, &aliases);
	vector_for_each(alias, &aliases) {
		AUTO_FREE char *event = easprintf("%s/%s/", encoder->pmu->name, *alias);

		if (!encoder->spec->pmus || pmus_can_measure(encoder->spec->pmus, event))
			vector_push(measurable, estrdup(*alias));
	}
	string_vector_deinit(&aliases);
}

static bool refuse_key(struct encoder *encoder, const struct term *term)
{
	string_vector known = { 0 };

	if (!term->value)
		list_measurable_aliases(encoder, &known);
	pmu_list_formats(encoder->pmu, &known);
	vector_push(&known, estrdup("period"));
	vector_push(&known, estrdup("freq"));
	vector_push(&known, estrdup("name"));
	error_set(encoder->error, ERROR_USAGE, "the PMU %s has no %s '%.40s'", encoder->pmu->name,
	          term->value ? "term" : "event or term", term->key);
	typo_suggest(encoder->error, term->key, &known, "You can use");
	string_vector_deinit(&known);
	return false;
}

/* Stores the term's value in the config. A term without a value means 1. */
static bool set_bits(struct encoder *encoder, const struct term *term)
{
	const char *const format = text_find(&encoder->formats, term->key);
	const int32_t word = word_of(term->key);
	uint64_t value = 1;

	if (!format && word < 0)
		return refuse_key(encoder, term);
	if (term->value && !terms_read_number(term->value, &value))
		return FAIL(encoder->error, ERROR_USAGE, "'%s' takes a number such as 60 or 0x3c, not '%.40s'",
		            term->key, term->value);
	if (format)
		return pmu_set_format(encoder->pmu, format, value, encoder->encoding->config, encoder->error);
	encoder->encoding->config[word] = value;
	return true;
}

static bool is_given(const struct event_spec *spec, const char *key)
{
	vector_for_each(term, &spec->terms)
		if (strcasecmp(term->key, key) == 0)
			return true;
	return false;
}

/* Applies the terms that an alias stands for. A value of "?" means that the user must give the value. */
static bool expand_alias(struct encoder *encoder, const char *alias)
{
	AUTO_FREE char *text = pmu_read_alias(encoder->pmu, alias, "");
	AUTO_FREE char *scale = pmu_read_alias(encoder->pmu, alias, ".scale");
	AUTO_FREE char *unit = pmu_read_alias(encoder->pmu, alias, ".unit");

	if (!text)
		return FAIL(encoder->error, ERROR_SYSTEM, "cannot read the event '%s' of %s", alias,
		            encoder->pmu->name);
	for (char *rest = text; rest;) {
		char *value = strsep(&rest, ",");
		const char *const key = text_trim(strsep(&value, "="));
		const struct term term = { key, value ? text_trim(value) : NULL };

		if (!*key || is_given(encoder->spec, key) || strcmp(key, "period") == 0)
			continue;
		if (term.value && strcmp(term.value, "?") == 0)
			return FAIL(encoder->error, ERROR_USAGE, "'%s' needs a value for '%s', as in %s/%s,%s=0/",
			            alias, key, encoder->pmu->name, alias, key);
		if (!set_bits(encoder, &term))
			return false;
	}
	encoder->event->scale = scale ? strtod(scale, NULL) : 0;
	text_copy(encoder->event->unit, sizeof(encoder->event->unit), unit ? unit : "");
	return true;
}

/* Applies the term, and appends its normalized spelling to `written`. */
static bool apply_term(struct encoder *encoder, const struct term *term, char written[EVENT_NAME_SIZE])
{
	const bool is_alone = encoder->spec->terms.count == 1 && encoder->pmu->kind == PMU_CORE && !term->value;
	const char *name = NULL;
	const struct generic_event *const generic = is_alone ? generic_find(term->key, &name) : NULL;
	char alias[EVENT_NAME_SIZE];
	uint64_t code = 0;

	encoder->spec->fault = term->key;
	encoder->event->generic = generic && generic->type != PERF_TYPE_SOFTWARE ? generic : NULL;
	if (!term->value && terms_find_alias(encoder->pmu, term->key, alias)) {
		if (encoder->has_alias)
			return FAIL(encoder->error, ERROR_USAGE, "'%s' is a second event. Give each its own %s/.../",
			            alias, encoder->pmu->name);
		encoder->has_alias = true;
		text_append(written, EVENT_NAME_SIZE, "%s", alias);
		return expand_alias(encoder, alias);
	}
	if (encoder->event->generic) {
		encoder->encoding->type = encoder->event->generic->type;
		encoder->encoding->config[0] = encoder->event->generic->config;
		text_append(written, EVENT_NAME_SIZE, "%s", name);
		return true;
	}

	const size_t start = strlen(written);
	text_append(written, EVENT_NAME_SIZE, "%s%s%s", term->key, term->value ? "=" : "",
	            term->value ? term->value : "");
	for (char *letter = written + start; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);

	const struct topdown_event *const known = topdown_model_event(encoder->pmu->topdown, term->key);
	if (term->value || text_find(&encoder->formats, term->key) || !(known || terms_read_raw(term->key, &code)))
		return set_bits(encoder, term);
	encoder->encoding->config[0] = known ? known->code | encoder->encoding->config[0] : code;
	return true;
}

bool terms_encode(const struct pmu *pmu, const char *prefix, struct event_spec *spec, struct event *event,
                  struct error *error)
{
	struct encoder encoder = {
		.pmu = pmu,
		.spec = spec,
		.event = event,
		.encoding = &event->encodings[event->encoding_count++],
		.error = error,
	};
	bool ok = true;

	*encoder.encoding = (struct encoding){ .pmu = pmu, .type = pmu->boxes.items->type };
	pmu_list_formats(pmu, &encoder.formats);
	snprintf(event->name, sizeof(event->name), "%s/", prefix);
	vector_for_each(term, &spec->terms) {
		text_append(event->name, sizeof(event->name), "%s", term == spec->terms.items ? "" : ",");
		ok = ok && apply_term(&encoder, term, event->name);
	}
	text_append(event->name, sizeof(event->name), "/");
	string_vector_deinit(&encoder.formats);
	return ok;
}

#include "events/trace/trace.h"

#include "src/base/text.h"

void trace_config_set_cpu(struct trace_config *config, const char *id)
{
	const int base = strchr(id, ',') ? 10 : 16;
	string_vector parts = { 0 };

	text_split(id, ",-", &parts);
	if (parts.count == 4 && strcmp(parts.items[0], "GenuineIntel") == 0) {
		config->pt.family = (uint32_t)strtoul(parts.items[1], NULL, 10);
		config->pt.model = (uint32_t)strtoul(parts.items[2], NULL, base);
		config->pt.stepping = (uint32_t)strtoul(parts.items[3], NULL, base);
	}
	string_vector_deinit(&parts);
}

void trace_records_deinit(trace_record_vector *records)
{
	vector_for_each(record, records)
		free(record->bytes);
	vector_deinit(records);
}

void trace_stats_add(struct trace_stats *sum, const struct trace_stats *more)
{
	sum->bytes += more->bytes;
	sum->pending_bytes += more->pending_bytes;
	sum->skipped_bytes += more->skipped_bytes;
	sum->undecoded_bytes += more->undecoded_bytes;
	sum->overflows += more->overflows;
	sum->missing_code += more->missing_code;
	sum->errors += more->errors;
}

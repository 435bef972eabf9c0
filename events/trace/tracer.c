#include "events/trace/tracer.h"

#include "events/trace/decode.h"

enum trace_format tracer_format(const struct event *event)
{
	return event->encodings->pmu ? pmu_trace_format(event->encodings->pmu) : TRACE_NONE;
}

/*
 * A decoder that starts in the middle cannot follow the compressed returns of Intel PT. CPUs that share a CoreSight
 * buffer are told apart by their context ids.
 */
bool tracer_prepare(struct event *tracer, const struct features *features, struct error *error)
{
	static const char *const options[][4] = {
		[TRACE_INTEL_PT] = { "pt", "branch", "noretcomp" }, [TRACE_CORESIGHT] = { "contextid" }
	};
	const enum trace_format format = tracer_format(tracer);
	const char *const missing = trace_missing_decoder(format);
	struct error ignored;

	if (tracer->braces || tracer->rate.frequency || tracer->rate.period || tracer->modifiers.precision ||
	    tracer->modifiers.most_precise || *tracer->filter)
		return FAIL(error, ERROR_USAGE,
		            "%s traces every instruction, so it takes no rate, precision or group. --addr-filter "
		            "narrows it",
		            tracer->name);
	if (missing)
		return FAIL(error, ERROR_SYSTEM, "cannot decode %s: %s", tracer->name, missing);
	if (event_needs_kernel(tracer) && !features->has[FEATURE_KERNEL]) {
		AUTO_FREE char *cause = features_explain(features, PARANOID_KERNEL);

		return FAIL(error, ERROR_SYSTEM, "cannot trace the kernel: %s", cause);
	}
	for (const char *const *option = options[format]; *option; option++)
		if (!pmu_set_format(tracer->encodings->pmu, *option, 1, tracer->encodings->config, &ignored))
			continue; /* an older kernel lacks the option, and does as if it were set */
	tracer->rate.period = 1;
	return true;
}

/* The kernel's bits in `config` stand for other bits in the register. */
static uint32_t etm_configr_of(uint64_t config)
{
	static const uint32_t bits[] = {
		[8] = ETM_CONFIGR_BRANCH_BROADCAST, [12] = ETM_CONFIGR_CYCLES,
		[14] = ETM_CONFIGR_CONTEXT_ID,      [15] = ETM_CONFIGR_VMID | ETM_CONFIGR_VMID_IS_CONTEXT_ID,
		[28] = ETM_CONFIGR_TIMESTAMPS,      [29] = ETM_CONFIGR_RETURN_STACK
	};
	uint32_t configr = 0;

	for (size_t i = 0; i < ARRAY_SIZE(bits); i++)
		configr |= config >> i & 1 ? bits[i] : 0;
	return configr;
}

static uint32_t etm_register(const struct event *tracer, int32_t cpu, const char *name)
{
	AUTO_FREE char *file = easprintf("cpu%d/%s", cpu, name);

	return (uint32_t)pmu_read_number(tracer->encodings->pmu, file);
}

static struct etm_unit etm_unit_of(const struct event *tracer, int32_t cpu)
{
	enum {
		ARCHITECTURE_ETE = 0x5a13
	};
	const uint32_t devarch = etm_register(tracer, cpu, "mgmt/trcdevarch");

	return (struct etm_unit){ cpu,
		                  etm_configr_of(tracer->encodings->config[0]),
		                  etm_register(tracer, cpu, "trcidr/trcidr0"),
		                  etm_register(tracer, cpu, "trcidr/trcidr1"),
		                  etm_register(tracer, cpu, "trcidr/trcidr2"),
		                  etm_register(tracer, cpu, "trcidr/trcidr8"),
		                  (uint16_t)devarch == ARCHITECTURE_ETE ? devarch : 0 };
}

void tracer_describe(const struct event *tracer, const struct pmus *pmus, const id_vector *cpus,
                     struct trace_config *config)
{
	config->format = tracer_format(tracer);
	if (pmus->core_count)
		trace_config_set_cpu(config, pmus->cores[0]->cpu.id);
	for (size_t i = 0; config->format == TRACE_CORESIGHT && i < cpus->count; i++)
		vector_push(&config->units, etm_unit_of(tracer, cpus->items[i]));
}

uint64_t tracer_filter_count(const struct event *tracer)
{
	return pmu_read_number(tracer->encodings->pmu, "nr_addr_filters");
}

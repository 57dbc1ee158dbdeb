#include "analysis/roof/peaks.h"

#define TERA 1e12
#define GIGA 1e9
#define PEAK_MAX 1e18
#define GIB ((int64_t)1 << 30)

struct model {
	const char *name;
	const char *words; /* that the device's name holds, all of them */
	int version; /* 10 times the major, plus the minor; with the next two, for a name that says
			nothing */
	int cores;
	int least_gib;
	/* TFLOP/s. A device with no units for tf32 has 0 there. */
	double fp64, fp32, tf32, half, fp8;
	double gb_per_s;
};

/* The makers' figures; roofstats(1) gives the sources. The first match counts. */
static const struct model models[] = {
	{ "V100", "V100 SXM2", 70, 80, 0, 7.8, 15.7, 0, 125, 0, 898 },
	{ "A100 80 GB PCIe", "A100 80GB PCIe", 0, 0, 0, 19.5, 19.5, 156, 312, 0, 1935 },
	{ "A100 80 GB", "A100 80GB", 80, 108, 60, 19.5, 19.5, 156, 312, 0, 2039 },
	{ "A100 40 GB", "A100 40GB", 80, 108, 30, 19.5, 19.5, 156, 312, 0, 1555 },
	{ "H100 PCIe", "H100 PCIe", 90, 114, 70, 51, 51.2, 378, 756, 1513, 2000 },
	{ "H200", "H200", 90, 132, 120, 67, 66.9, 494.7, 989.4, 1979, 4800 },
	{ "H100 SXM", "H100 HBM3", 90, 132, 70, 67, 66.9, 494.7, 989.4, 1979, 3350 },
	{ "B200", "B200", 100, 148, 160, 37, 75, 1125, 2250, 4500, 7700 },
	{ "MI250X, one die", "MI250X", 90, 110, 60, 47.9, 47.9, 0, 191.5, 0, 1600 },
	{ "MI250, one die", "MI250", 90, 104, 60, 45.3, 45.3, 0, 181, 0, 1600 },
	{ "MI210", "MI210", 0, 0, 0, 45.3, 45.3, 0, 181, 0, 1600 },
	{ "MI300X", "MI300X", 94, 304, 180, 163.4, 163.4, 653.7, 1307.4, 2614.9, 5300 },
	{ "MI355X", "MI355X", 95, 256, 260, 78.6, 157.3, 0, 2516.6, 5033.2, 8000 },
	{ "TPU v4", "TPU v4", 0, 0, 0, 0, 0, 0, 275, 0, 1230 },
	{ "TPU v5e", "TPU v5 Lite", 0, 0, 0, 0, 0, 0, 197, 0, 820 },
	{ "TPU v5p", "TPU v5", 0, 0, 0, 0, 0, 0, 459, 0, 2460 },
	{ "TPU v6e", "TPU v6", 0, 0, 0, 0, 0, 0, 918, 920, 1638 },
	{ "TPU 7x", "TPU 7x", 0, 0, 0, 0, 0, 0, 2310, 4600, 7400 },
};

/* These are cut-down or boosted kin of the models above, with the same cores and other peaks. */
static const char *const variants[] = { "NVL",   "GH200", "GB200",     "MI325",
					"MI350", "MIG",   "V100-PCIE", "V100S" };

static bool has_words(struct text name, const char *words)
{
	struct text rest = text_of(words);

	for (struct text word; text_split(&rest, ' ', &word);)
		if (!memmem(name.data, name.size, word.data, word.size))
			return false;
	return true;
}

static bool has_build_of(const struct hardware *device, const struct model *model)
{
	return model->version && device->major == model->version / 10 &&
	       device->minor == model->version % 10 && device->cores == model->cores &&
	       device->memory_bytes >= model->least_gib * GIB;
}

static const struct model *model_of(const struct hardware *device)
{
	for (size_t i = 0; i < COUNT_OF(variants); i++)
		if (text_find(device->name, variants[i]))
			return NULL;
	/* The build goes first, as AMD's names can list several models. */
	for (size_t i = 0; i < COUNT_OF(models); i++)
		if (has_words(device->name, models[i].words) &&
		    (!models[i].version || has_build_of(device, &models[i])))
			return &models[i];
	for (size_t i = 0; i < COUNT_OF(models); i++)
		if (has_build_of(device, &models[i]))
			return &models[i];
	for (size_t i = 0; i < COUNT_OF(models); i++)
		if (has_words(device->name, models[i].words))
			return &models[i];
	return NULL;
}

static int64_t in_units(double figure, double unit)
{
	return (int64_t)(figure * unit + 0.5);
}

static void take_model(struct peaks *peaks, const struct model *model)
{
	peaks->name = model->name;
	peaks->flops[DTYPE_FP64] = in_units(model->fp64, TERA);
	peaks->flops[DTYPE_FP32] = in_units(model->fp32, TERA);
	peaks->flops[DTYPE_TF32] = in_units(model->tf32 ? model->tf32 : model->fp32, TERA);
	peaks->flops[DTYPE_BF16] = peaks->flops[DTYPE_FP16] = in_units(model->half, TERA);
	peaks->flops[DTYPE_FP8] = peaks->flops[DTYPE_INT8] = in_units(model->fp8, TERA);
	peaks->bytes = in_units(model->gb_per_s, GIGA);
	/* A TPU multiplies wider types as bf16. */
	if (!model->fp32)
		peaks->flops[DTYPE_FP32] = peaks->flops[DTYPE_TF32] = peaks->flops[DTYPE_BF16];
}

struct peaks peaks_of(const struct hardware *device, struct given_peaks given)
{
	const struct model *model = device ? model_of(device) : NULL;
	struct peaks peaks = { 0 };

	if (model)
		take_model(&peaks, model);
	/* A TPU's trace gives those of one core, which is what its ops run on. */
	if (device && device->flops_per_s && device->bytes_per_s) {
		peaks.name = "as recorded";
		peaks.bytes = device->bytes_per_s;
		given.flops = given.flops ? given.flops : device->flops_per_s;
	}
	for (size_t dtype = 0; dtype < DTYPES && given.flops; dtype++)
		peaks.flops[dtype] = given.flops;
	peaks.bytes = given.bytes ? given.bytes : peaks.bytes;
	return peaks;
}

static bool is_peak(double figure, double unit)
{
	return figure == 0 || (figure * unit >= GIGA / 1000 && figure * unit <= PEAK_MAX);
}

int given_peaks_parse(struct given_peaks *given, double tflops, double gb_per_s,
		      struct error *error)
{
	if (!is_peak(tflops, TERA))
		return fail_usage(error, "--peak-tflops: give from 0.000001 to 1000000");
	if (!is_peak(gb_per_s, GIGA))
		return fail_usage(error, "--peak-gb-per-s: give from 0.001 to 1000000000");
	*given = (struct given_peaks){ in_units(tflops, TERA), in_units(gb_per_s, GIGA) };
	return 0;
}

#include "trace/dtype.h"

#include "base/array.h"

static const struct {
	const char *name;
	int bits;
	const char *spellings; /* PyTorch's in C++ and in collectives, and XLA's */
} dtypes[DTYPES] = {
	[DTYPE_UNKNOWN] = { "", 0, "" },
	[DTYPE_FP64] = { "fp64", 64, "double,Double,f64" },
	[DTYPE_FP32] = { "fp32", 32, "float,Float,f32" },
	[DTYPE_TF32] = { "tf32", 32, "" },
	[DTYPE_BF16] = { "bf16", 16, "c10::BFloat16,BFloat16" },
	[DTYPE_FP16] = { "fp16", 16, "c10::Half,Half,f16" },
	[DTYPE_FP8] = { "fp8", 8, "" },
	[DTYPE_FP4] = { "fp4", 4, "f4e2m1fn" },
	[DTYPE_INT64] = { "int64", 64,
			  "long int,long,long long,long unsigned int,Long,UInt64,s64,u64" },
	[DTYPE_INT32] = { "int32", 32, "int,unsigned int,Int,UInt32,s32,u32" },
	[DTYPE_INT16] = { "int16", 16, "short int,short,short unsigned int,Short,UInt16,s16,u16" },
	[DTYPE_INT8] = { "int8", 8, "unsigned char,signed char,char,Byte,Char,s8,u8" },
	[DTYPE_INT4] = { "int4", 4, "s4,u4" },
	[DTYPE_BOOL] = { "bool", 8, "Bool,pred" },
	[DTYPE_COMPLEX64] = { "complex64", 64, "c10::complex<float>,ComplexFloat,c64" },
	[DTYPE_COMPLEX128] = { "complex128", 128, "c10::complex<double>,ComplexDouble,c128" },
};

struct text dtype_name(enum dtype dtype)
{
	return text_of(dtypes[dtype].name);
}

enum dtype dtype_named(struct text name)
{
	if (!name.size || text_starts(name, "Scalar"))
		return DTYPE_UNKNOWN;
	if (text_starts(name, "c10::Float8_") || text_starts(name, "Float8_") ||
	    text_starts(name, "f8e"))
		return DTYPE_FP8;
	for (enum dtype dtype = DTYPE_UNKNOWN + 1; dtype < DTYPES; dtype++) {
		struct text spellings = text_of(dtypes[dtype].spellings);

		if (text_is(name, dtypes[dtype].name))
			return dtype;
		for (struct text spelling; text_split(&spellings, ',', &spelling);)
			if (text_equal(name, spelling))
				return dtype;
	}
	return DTYPE_UNKNOWN;
}

int64_t size_times(int64_t a, int64_t b)
{
	int64_t product;

	return a < 0 || b < 0 || __builtin_mul_overflow(a, b, &product) ? -1 : product;
}

int64_t size_plus(int64_t a, int64_t b)
{
	int64_t sum;

	return a < 0 || b < 0 || __builtin_add_overflow(a, b, &sum) ? -1 : sum;
}

int64_t dtype_bytes(enum dtype dtype, int64_t elements)
{
	int64_t bits = size_plus(size_times(elements, dtypes[dtype].bits), 7);

	return dtype == DTYPE_UNKNOWN || bits < 0 ? -1 : bits / 8;
}

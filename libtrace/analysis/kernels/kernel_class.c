#include "analysis/kernels/kernel_class.h"

#include "base/array.h"

/* The start of a name says what it is; later template arguments only repeat or mislead. */
#define NAME_REACH 400

/* The first class with a word in the name wins. Names are compared in lower case, '-' as '_'. */
static const struct {
	const char *name;
	const char *words;
} classes[] = {
	{ "comm",
	  "nccl rccl hccl hcom_ cross_device_reduce all_reduce allreduce all_gather allgather "
	  "reduce_scatter reducescatter all_to_all alltoall collective_ nvshmem deep_ep" },
	{ "attention", "attention attn flash_fwd flash_bwd flash:: flashinfer::batch fmha sdpa" },
	{ "conv", "conv1 conv2 conv3 conv_ conv. convol convnd fprop dgrad wgrad winograd im2col "
		  "col2im implicit_gemm igemm_ scudnn miopensp3 miopenconv _conv:" },
	{ "gemm",
	  "gemm gemv matmul cijk_ nvjet cublas cutlass wmma xmma _mm_ addmm _bmm dot_general "
	  "dot. _dot splitkreduce wvsplitk marlin einsum" },
	{ "norm", "layer_norm layernorm batch_norm batchnorm group_norm groupnorm instance_norm "
		  "rms_norm rmsnorm bn_fw bn_bw gammabeta rowwisemoments" },
	{ "softmax", "softmax" },
	{ "optimizer", "multi_tensor_apply adam sgd lamb_ applymomentum applygradient" },
	{ "pool", "pool" },
	{ "sort", "sort topk top_k" },
	{ "fft", "fft" },
	{ "random", "random philox dropout distribution_ curand threefry" },
	{ "index", "index gather scatter embedding dynamic_slice dynamic_update_slice" },
	{ "copy",
	  "memcpy memset memory_copy copy fillbuffer transpose concat nchwtonhwc nhwctonchw" },
	{ "reduce", "reduce reduction triton_red_ triton_per_ scan cumsum argmax" },
	{ "elementwise",
	  "elementwise pointwise triton_poi_ loop_ wrapped_ convert broadcast eigenmeta "
	  "relu gelu silu sigmoid tanh act_and_mul fill add mul cast" },
};

const char *kernel_class(struct text name)
{
	char lower[NAME_REACH];
	size_t size = name.size < NAME_REACH ? name.size : NAME_REACH;
	/* Which pairs of letters occur: most words are ruled out by their first two. */
	bool pairs[32][32] = { 0 };

	for (size_t i = 0; i < size; i++) {
		char c = name.data[i];

		lower[i] = (char)(c == '-' ? '_' : c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
		if (i)
			pairs[lower[i - 1] & 31][lower[i] & 31] = true;
	}
	for (size_t i = 0; i < COUNT_OF(classes); i++) {
		struct text word;

		for (struct text words = text_of(classes[i].words); text_split(&words, ' ', &word);)
			if (pairs[word.data[0] & 31][word.data[1] & 31] &&
			    memmem(lower, size, word.data, word.size))
				return classes[i].name;
	}
	return "other";
}

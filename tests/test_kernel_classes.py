"""The class that a kernel's name implies. The classes here are model-labelled."""

import pytest

from support import chrome, rows

TORCH = "void at::native::"
CLASSES = {
    "comm": [
        "ncclDevKernel_Generic_2(ncclDevKernelArgsStorage<4096ul>)",
        "_Z40ncclDevKernel_AllReduce_Sum_bf16_RING_LL24ncclDevKernelArgsStorageILm4096EE",
        "rccl_main_kernel(ncclDevComm*, unsigned long, ncclWork*) [clone .kd]",
        "mscclKernel_Sum_half_Simple_false(ncclDevComm*, mscclAlgo*, mscclWork*)",
        "void mscclpp::executionKernel<__half, mscclpp::LL16Packet>(int, __half*)",
        "hcom_broadcast__123_0_1",
        "HcclAllreduce",
        "Default/network/AllGather-op2",
        "Default/network/Receive-op7",
        "_ZTSN3ccl19oneccl_reduce_localIfEE",
        "void nvshmemi_proxy_rma_entrypoint(void*)",
        "void deep_ep::intranode::notify_dispatch<8>(int const*)",
        "void dpsk::ep::internode::combine<false, 8, __nv_bfloat16>(int4*, float*)",
        "_ZN7deep_ep12internode_ll8dispatchILb1ELi7168EEEvPvPf",
        "void vllm::cross_device_reduce_2stage<half, 8>(vllm::RankData*)",
        "void tensorrt_llm::kernels::twoShotAllReduceKernel<half, 8>(AllReduceParams)",
        "void flashinfer::ar_fusion::allreduce_fusion_kernel_oneshot_lamport<1, float>(P)",
        "void (anonymous namespace)::one_shot_all_reduce_kernel<float, 16, 8>(float**)",
        "c10d::symmetric_memory::barrier_kernel(unsigned int**, int)",
        "all-reduce-start.1",
        "collective-permute-done",
        "ragged-all-to-all.4",
        "send.3",
        "recv-done.12",
        "psum.7",
        "%reduce-scatter.2 = f32[8] reduce-scatter(f32[64] %fusion.1)",
    ],
    "attention": [
        "void cutlass::device_kernel<flash::enable_sm90<flash::FlashAttnFwdSm90<int> > >(P)",
        "void flashinfer::BatchDecodeWithPagedKVCacheKernel<1, 2>(P)",
        "_ZN7ck_tile6kentryILi256ENS_13FmhaFwdKernelIDF16bEEEEvv",
        "triton_tem_fused_flex_attention_0",
        "splash_mha_dkv.3",
    ],
    "conv": [
        "void cutlass::Kernel<cutlass_tensorop_s1688wgrad_optimized_tf32>(P)",
        "Conv2DBackpropInput3",
        "miopenSp3AsmConv_v30_3_1_gfx9_fp32_f2x3_stride1",
    ],
    "gemm": [
        "bmm_E4m3_E4m3E4m3_Fp32_t128x8x512",
        "void cutlass::device_kernel<GemmUniversal<collective::CollectiveMma<int> > >(P)",
        "void cutlass::Kernel2<cutlass_80_simt_sgemm_128x64_8x5_nt_align1>(P)",
        "std::enable_if<!(false), void>::type internal::gemvx::kernel<int, float>(P)",
        "triton_tem_fused_all_gather_into_tensor_mm_2",
        "aclnnBatchMatMul_BatchMatMulNd_BatchMatMulV2",
    ],
    "norm": [
        "std::enable_if<((8)>(0))&&A<B>::ok, void>::type vllm::fused_add_rms_norm_kernel<B>(B*)",
        "void flashinfer::trtllm_allreduce::rms_norm_kernel<half>(AllReduceParams)",
        "triton_red_fused__to_copy_add_all_reduce_mean_mul_pow_rsqrt_2",
        "MIOpenBatchNormBwdSpatial",
    ],
    "softmax": [
        TORCH + "(anonymous namespace)::cunn_SoftMaxBackward<4, float>(float*)",
        "triton_per_fused__log_softmax_mm_1",
    ],
    "optimizer": [TORCH + "multi_tensor_apply_kernel<FusedAdamMathFunctor<float> >(T)"],
    "pool": ["AvgPoolGrad", TORCH + "max_pool3d_with_indices_single_out_frame<float>(float*)"],
    "sort": ["void cub::DeviceRadixSortOnesweepKernel<cub::Policy800>(int*)"],
    "fft": ["void regular_fft<128u, EPT<8u> >(kernel_arguments_t<unsigned int>)"],
    "random": ["jax::ThreeFry2x32Kernel(unsigned int const*)"],
    "index": [
        "void fbgemm_gpu::permute_1D_data_kernel<true, int>(int)",
        "void bounds_check_indices_kernel<long>(fbgemm_gpu::PackedTensorAccessor<long>)",
        "void split_embedding_backward_codegen_adam_kernel<float>(float*)",
        TORCH + "index_elementwise_kernel<128, 4, at::native::index_copy_kernel_impl<T> >(int)",
    ],
    "copy": [
        TORCH + "elementwise_kernel<128, 2, gpu_kernel_impl<direct_copy_kernel_cuda(T&)> >(int)",
        "void fsdp::all_gather_copy_in_kernel<float>(float*)",
        "triton_poi_fused_clone_transpose_view_3",
        "aclnnMatmul_MatMulCommon_MemSet",
        "copy-done.2",
    ],
    "reduce": [
        "small_reduce_kernel",
        "void (anonymous namespace)::oneRankReduce<FuncPreMulSum<float> >(void*)",
        "triton_red_fused_reduce_scatter_tensor_sum_4",
        "Default/conv1-Conv2d/ReduceMeanD-op3",
    ],
    "elementwise": [
        "triton_poi_fused_all_reduce_0",
        "all-to-all_convert_fusion_2.kd",
        "void scale_kernel<AllReduceParams, ncclDataType_t>(ncclComm*)",
        "_Z12scale_kernelI15AllReduceParamsEvP8ncclComm",
        "%add.1 = f32[8] add(f32[8] %all-reduce.1, f32[8] %dot.2)",
        "void fbgemm_gpu::_float_to_FP8rowwise_quantize_kernel<float>(float const*)",
        "void vllm::rotary_embedding_kernel<c10::Half, true>(long const*)",
        "SigmoidGrad",
    ],
    "other": [
        "void deep_ep::layout::get_dispatch_layout<256, 4, 8>(long const*)",
        "void tensorrt_llm::kernels::lamport_initialize_kernel<half>(half*)",
        "sender_kernel",
        "fusion.12",
        "_Z",
        "_ZN99999999999999999999x",
        "_ZN400short",
        "<<<(((",
        "::",
        "x" * 5000,
        "a_" * 5000,
    ],
}


@pytest.mark.parametrize("wanted", CLASSES)
def test_names_of_each_class(wanted):
    kernels = [chrome.kernel(name, 1 + 2 * i, 1) for i, name in enumerate(CLASSES[wanted])]
    table = rows("kstats", "--by=name,class", stdin=chrome.trace(kernels))
    assert {row["name"]: row["class"] for row in table} == dict.fromkeys(CLASSES[wanted], wanted)


def test_stepstats_counts_as_communication_what_kstats_does():
    names = [name for each in CLASSES.values() for name in each]
    trace = chrome.trace([chrome.kernel(name, 1 + 2 * i, 1) for i, name in enumerate(names)])
    (total,) = rows("stepstats", "--total", stdin=trace)
    assert total["comm_ns"] == 1000 * len(CLASSES["comm"])

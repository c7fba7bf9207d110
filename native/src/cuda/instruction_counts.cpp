#include "cuda/instruction_counts.h"

#include <map>
#include <vector>

namespace lanescope {
namespace {

constexpr std::pair<const char*, const char*> kMetrics[] = {
    {"executed", "smsp__sass_inst_executed"},
    {"threads", "smsp__sass_thread_inst_executed"},
    {"sectors", "smsp__sass_sectors_mem_global"},
    {"ideal_sectors", "smsp__sass_sectors_mem_global_ideal"},
    {"wavefronts", "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared"},
    {"ideal_wavefronts", "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared_ideal"},
};

class Patching {
 public:
  Patching(Services& services, CUcontext context, uint32_t device)
      : cupti_(services.cupti), spool_(services.spool), context_(context), device_(device) {
    const std::string chip = cupti_.chip_name(device);
    std::vector<CUpti_SassMetrics_Config> metrics;
    for (const auto& [name, metric] : kMetrics) {
      auto found =
          sized<CUpti_SassMetrics_GetProperties_Params>(CUpti_SassMetrics_GetProperties_Params_STRUCT_SIZE);
      found.pChipName = chip.c_str();
      found.pMetricName = metric;
      // Not every release and chip has them all.
      if (cupti_.find_sass_metric(&found) != CUPTI_SUCCESS) continue;
      metrics.push_back({found.metric.metricId, CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU});
      names_[found.metric.metricId] = spool_.text_id(name);
    }
    auto config = sized<CUpti_SassMetricsSetConfig_Params>(CUpti_SassMetricsSetConfig_Params_STRUCT_SIZE);
    config.pConfigs = metrics.data();
    config.numOfMetricConfig = metrics.size();
    config.deviceIndex = device;
    cupti_.configure_sass_metrics.require(&config);
  }

  ~Patching() {
    auto disable = sized<CUpti_SassMetricsDisable_Params>(CUpti_SassMetricsDisable_Params_STRUCT_SIZE);
    disable.ctx = context_;
    cupti_.disable_sass_metrics(&disable);
    auto config = sized<CUpti_SassMetricsUnsetConfig_Params>(CUpti_SassMetricsUnsetConfig_Params_STRUCT_SIZE);
    config.deviceIndex = device_;
    cupti_.unset_sass_metrics(&config);
  }

  void enable() {
    auto enable = sized<CUpti_SassMetricsEnable_Params>(CUpti_SassMetricsEnable_Params_STRUCT_SIZE);
    enable.ctx = context_;
    enable.enableLazyPatching = 1;
    cupti_.enable_sass_metrics.require(&enable);
  }

  void spool_counts(uint32_t correlation) {
    auto sizes = sized<CUpti_SassMetricsGetDataProperties_Params>(
        CUpti_SassMetricsGetDataProperties_Params_STRUCT_SIZE);
    sizes.ctx = context_;
    cupti_.describe_sass_data.require(&sizes);
    const size_t width = sizes.numOfInstances * names_.size();
    std::vector<CUpti_SassMetrics_Data> records(sizes.numOfPatchedInstructionRecords);
    std::vector<CUpti_SassMetrics_InstanceValue> values(records.size() * width);
    if (values.empty()) return spool_.report(Problem::NoInstructionCounts, 0, "");
    for (size_t i = 0; i < records.size(); ++i) {
      records[i].structSize = sizeof records[i];
      records[i].pInstanceValues = &values[i * width];
    }
    auto flush = sized<CUpti_SassMetricsFlushData_Params>(CUpti_SassMetricsFlushData_Params_STRUCT_SIZE);
    flush.ctx = context_;
    flush.numOfPatchedInstructionRecords = records.size();
    flush.numOfInstances = sizes.numOfInstances;
    flush.pMetricsData = records.data();
    cupti_.fetch_sass_data.require(&flush);

    for (size_t i = 0; i < values.size(); ++i) {
      const CUpti_SassMetrics_Data& at = records[i / width];
      const auto name = names_.find(values[i].metricId);
      if (name == names_.end() || !values[i].value) continue;
      const uint32_t function = spool_.text_id(at.functionName ? at.functionName : "");
      spool_.write(InstructionCountRecord{
          {at.cubinCrc, values[i].value, correlation, function, at.pcOffset, name->second}});
    }
  }

 private:
  const Cupti& cupti_;
  Spool& spool_;
  const CUcontext context_;
  const uint32_t device_;
  std::map<uint64_t, uint32_t> names_;  // text ids, by CUPTI's id
};

}  // namespace

void count_instructions(Services& services, CUcontext context, uint32_t device, uint32_t correlation,
                        const std::function<void()>& launch) {
  Patching patching(services, context, device);
  patching.enable();
  launch();
  patching.spool_counts(correlation);
}

}  // namespace lanescope

# Deploys the flows to a team's work pool:
#   HERO_WORK_POOL=gpus prefect deploy --all
# The pool's workers need hero-data installed, and vLLM on their PATH or in HERO_VLLM.
# Their working directory may be temporary, so pass absolute paths or URLs as parameters.
# The flows lock their machine's GPUs, so the pool needs no concurrency limit.
name: hero-data
prefect-version: 3.10.0

# The flows come from the installed package, so there is no code to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: .

definitions:
  work_pool: &work_pool
    name: "{{ $HERO_WORK_POOL }}"
    job_variables:
      env:
        DO_NOT_TRACK: "1"

deployments:
  - name: build-corpus
    entrypoint: hero_data.flows.build.build_corpus
    work_pool: *work_pool
  - name: train-detector
    entrypoint: hero_data.flows.detector.train_detector
    work_pool: *work_pool
  - name: evaluate-detector
    entrypoint: hero_data.flows.detector.evaluate_detector
    work_pool: *work_pool

apiVersion: v2
name: footfall
description: The operator of Footfall, user-behaviour analytics run from Git
type: application
# `make dist` sets version and appVersion.
version: 0.0.0-dev
appVersion: dev
# Pods use the sleep action of preStop.
kubeVersion: ">=1.30.0-0"

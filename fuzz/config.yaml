# Gives mutation something to do. The targets add the whole starter library and restricted Pod Security.
version: 1
defaults:
  - kinds: [Pod, Deployment, StatefulSet, CronJob]
    in: containers
    path: securityContext.allowPrivilegeEscalation
    value: false

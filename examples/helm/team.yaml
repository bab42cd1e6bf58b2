# Helm values for one of several releases: it serves two namespaces, and leaves the CRDs and roles to another.
namespaces: [billing, billing-staging]
crds: {install: false}
userRoles: {create: false}

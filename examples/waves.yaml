# One version across a fleet, in waves.
#
# Apply this to every cluster, and in each but the first add the annotation that names the wave before it:
#
#   eu       sluice/after: staging/shop/web
#   us, ap   sluice/after: eu/shop/web
#
# Then change the image everywhere at once. Each cluster holds the version until the one before has served and baked
# it. If the CloudWatch alarm web-5xx fires meanwhile, it is rolled back there and goes no further. Create the alarm in
# each cluster's region first: one that is missing holds a release.
apiVersion: v1
kind: Service
metadata:
  name: web-active
spec:
  selector: { app: web }
  ports: [{ name: http, port: 80, targetPort: 8080 }]
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: web
  labels: { tier: web }
  annotations:
    sluice/alarms: web-5xx
    sluice/bake: 1m
spec:
  replicas: 2
  strategy:
    blueGreen:
      activeService: web-active
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      containers:
        - name: web
          image: shop/web:red
          ports: [{ containerPort: 8080 }]
